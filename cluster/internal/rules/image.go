package rules

import (
	"regexp"
	"strings"
	"sync"
)

// The grammar of an image reference, from the OCI distribution specification.
const (
	imageHostLabel = `[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?`
	imageHost      = `(?:` + imageHostLabel + `(?:\.` + imageHostLabel + `)*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?`
	imagePathPart  = `[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*`
	imagePath      = imagePathPart + `(?:/` + imagePathPart + `)*`

	maxImagePath = 255
)

var imageName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + imageHost + `/)?(` + imagePath + `)$`)
})

// pullPolicyFor gives Always for an image whose tag is latest, stated or implied. A reference
// that does not parse has no tag.
func pullPolicyFor(image string) string {
	name, digest, pinned := strings.Cut(image, "@")
	latest := !pinned
	if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
		name, latest = name[:colon], name[colon+1:] == "latest"
	}
	isImageID := len(image) == 64 && isLowerHex(image)
	if latest && !isImageID && isImageName(name) && (!pinned || isDigest(digest)) {
		return "Always"
	}
	return "IfNotPresent"
}

func isImageName(name string) bool {
	first, _, nested := strings.Cut(name, "/")
	switch {
	case !nested:
		name = "docker.io/library/" + name
	case first != "localhost" && !strings.ContainsAny(first, ".:") && strings.ToLower(first) == first:
		name = "docker.io/" + name
	}
	match := imageName().FindStringSubmatch(name)
	return match != nil && len(match[1]) <= maxImagePath
}

func isDigest(digest string) bool {
	algorithm, sum, _ := strings.Cut(digest, ":")
	length, known := map[string]int{"sha256": 64, "sha384": 96, "sha512": 128}[algorithm]
	return known && len(sum) == length && isLowerHex(sum)
}

func isLowerHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
