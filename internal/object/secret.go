package object

import "encoding/base64"

// FoldStringData moves a Secret's stringData into its data, in place, as the server does. A value
// that is no string moves as it is.
func FoldStringData(secret Map) {
	for key, value := range secret.Map("stringData") {
		if text, isText := value.(string); isText {
			value = base64.StdEncoding.EncodeToString([]byte(text))
		}
		secret.Ensure("data")[key] = value
	}
	delete(secret, "stringData")
}
