// Package httpcases holds HTTP requests with kube-apiserver's answers. The tests of package apiserver
// send them to our server, and those in tools/ to a real one.
package httpcases

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
)

//go:embed cases.yaml
var cases []byte

// Case is a request, and what its answer must have.
type Case struct {
	Why string `json:"why"`
	// Send is a method, a space, and a path with its query.
	Send string `json:"send"`
	// Headers are sent beside a Content-Type of JSON. An empty one is left out.
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
	// Settles marks a request that a real server needs a moment to act on, so the next may be tried again.
	Settles bool `json:"settles"`

	Code int `json:"code"`
	// Says is a part of a Status's message.
	Says string `json:"says"`
	// Has is a part of the answer. A null stands for a key that is absent, and a list for all its items.
	Has map[string]any `json:"has"`
	// Warnings are compared unless they are nil.
	Warnings []string `json:"warnings"`
}

// All returns the cases, which are to be sent in order to one bare server.
func All() (all []Case, err error) {
	err = yaml.UnmarshalStrict(cases, &all)
	return all, err
}

// Request returns the case's request to the server at host, which is a URL without a path.
func (c Case) Request(host string) (*http.Request, error) {
	method, path, _ := strings.Cut(c.Send, " ")
	request, err := http.NewRequest(method, host+path, strings.NewReader(c.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range c.Headers {
		if request.Header.Set(name, value); value == "" {
			request.Header.Del(name)
		}
	}
	return request, nil
}

// Check sends the request, and says how the answer differs from the case's.
func (c Case) Check(client *http.Client, host string) error {
	request, err := c.Request(host)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var answer object.Map
	if yaml.Unmarshal(body, &answer) != nil { // a real server refuses some paths in plain text
		answer = object.Map{"message": string(body)}
	}
	if want := c.missing(response, answer); want != "" {
		return fmt.Errorf("%s (%s): want %s, got %d %q %s", c.Why, c.Send, want, response.StatusCode, response.Header["Warning"], body)
	}
	return nil
}

func (c Case) missing(response *http.Response, answer object.Map) string {
	warnings, malformed := utilnet.ParseWarningHeaders(response.Header["Warning"])
	hasText := func(warning utilnet.WarningHeader, text string) bool { return warning.Text == text }
	switch {
	case response.StatusCode != c.Code:
		return fmt.Sprint("the code ", c.Code)
	case !strings.Contains(answer.String("message"), c.Says):
		return fmt.Sprintf("the words %q", c.Says)
	case !includes(map[string]any(answer), c.Has):
		return fmt.Sprint(c.Has)
	case len(malformed) > 0 || c.Warnings != nil && !slices.EqualFunc(warnings, c.Warnings, hasText):
		return fmt.Sprintf("the warnings %q", c.Warnings)
	default:
		return ""
	}
}

func includes(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		fields, isMap := whole.(map[string]any)
		for key, value := range part {
			if !includes(fields[key], value) {
				return false
			}
		}
		return isMap
	case []any:
		items, isList := whole.([]any)
		return isList && slices.EqualFunc(items, part, includes)
	default:
		return whole == part
	}
}
