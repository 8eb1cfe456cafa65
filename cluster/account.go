package cluster

import (
	"time"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

var accountKind = runtimeschema.GroupKind{Kind: "ServiceAccount"}

func defaultAccountKey(namespace string) object.ID {
	return object.ID{GroupKind: accountKind, Namespace: namespace, Name: "default"}
}

func defaultAccount(namespace string) object.Map {
	return object.Map{"apiVersion": "v1", "kind": accountKind.Kind, "metadata": map[string]any{"name": "default", "namespace": namespace}}
}

// systemAccount is the default account of a [systemNamespace], and is written out for the same reason.
func systemAccount(namespace string, created time.Time) *record {
	account := &record{key: defaultAccountKey(namespace), content: defaultAccount(namespace), standIn: true}
	metadata := account.content.Map("metadata")
	metadata["uid"], metadata["resourceVersion"], metadata["creationTimestamp"] = derivedUID(account.key, 0), "1", timestamp(created)
	return account
}

// makeDefaultAccount gives a namespace its account, unless it has that or is on its way out.
func (c *controllers) makeDefaultAccount(namespace *record) error {
	account := c.reads().get(defaultAccountKey(namespace.key.Name))
	if account.exists() || !c.serves(account) || !namespace.exists() && !namespace.implied || isBeingDeleted(namespace.content) {
		return nil
	}
	return c.create(account, defaultAccount(namespace.key.Name), namespace.key)
}

func (c internals) ForgetDefaultAccounts() {
	c.store.edit(func(s *state) {
		for _, name := range systemNamespaces() {
			if account := s.find(defaultAccountKey(name)); account != nil && account.standIn {
				s.records.Delete(account)
			}
		}
	})
}

// isUntouchedAccount reports whether an object is a default account as the controller makes it. It
// has no field to own, and so no managedFields in any dump.
func isUntouchedAccount(obj object.Map) bool {
	id, made := obj.ID(), defaultAccount(obj.ID().Namespace)
	return id == defaultAccountKey(id.Namespace) &&
		object.Equal(object.WithoutMetadata(obj, "uid", "resourceVersion", "creationTimestamp"), map[string]any(made))
}
