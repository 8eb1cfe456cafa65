package yamlalias

import (
	"bytes"
	"fmt"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// ToJSON reads the body of a request as the server does. Of a repeated key the last counts. Aliases
// may stand for limit bytes in all, since the parser would write out any number.
func ToJSON(data []byte, limit int) (converted []byte, repeatedKey, err error) {
	if err := checkExpansion(data, limit); err != nil {
		return nil, nil, err
	}
	if converted, repeatedKey = yaml.YAMLToJSONStrict(data); repeatedKey != nil {
		converted, err = yaml.YAMLToJSON(data)
	}
	return converted, repeatedKey, err
}

func checkExpansion(data []byte, limit int) error {
	var root yamlv3.Node
	if !bytes.ContainsRune(data, '&') || !bytes.ContainsRune(data, '*') {
		return nil
	}
	if err := yamlv3.Unmarshal(data, &root); err != nil {
		return err
	}
	size := 0
	_, err := Expand(&root, func(node *yamlv3.Node, aliased bool) error {
		if aliased {
			size += len(node.Value) + 1
		}
		if size > limit {
			return fmt.Errorf("its aliases stand for more than the limit of %d bytes", limit)
		}
		return nil
	})
	return err
}
