package cluster

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
)

const (
	continueVersion = "meta.k8s.io/v1"
	// latestRevision is that of a token which gives up on a consistent list.
	latestRevision = -1
)

// continueToken says where the next page of a list starts. It has the server's form.
type continueToken struct {
	Version  string `json:"v"`
	Revision int64  `json:"rv"`
	// Start is the least [query.storageKey] of the page.
	Start string `json:"start"`
}

func (t continueToken) encode() string {
	t.Version = continueVersion
	data, _ := json.Marshal(t) // strings and a number always encode
	return base64.RawURLEncoding.EncodeToString(data)
}

func decodeContinue(text string) (token continueToken, err error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(data, &token) != nil || token.Version != continueVersion || token.Revision == 0 || token.Start == "" {
		return token, errors.New("it is not one that a list gave")
	}
	token.Start = strings.TrimPrefix(token.Start, "/")
	return token, nil
}
