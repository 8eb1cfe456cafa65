// Package kubeconfig writes the kubeconfig of a server of our own.
package kubeconfig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/wholefile"
)

// For returns a kubeconfig whose one context leads to config's server. namespace may be empty.
func For(config *rest.Config, context, namespace string) []byte {
	data, _ := yaml.Marshal(clientcmdv1.Config{ // text and bytes always encode
		APIVersion: "v1", Kind: "Config", CurrentContext: context,
		Clusters:  []clientcmdv1.NamedCluster{{Name: context, Cluster: clientcmdv1.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData}}},
		AuthInfos: []clientcmdv1.NamedAuthInfo{{Name: context, AuthInfo: clientcmdv1.AuthInfo{Token: config.BearerToken}}},
		Contexts:  []clientcmdv1.NamedContext{{Name: context, Context: clientcmdv1.Context{Cluster: context, AuthInfo: context, Namespace: namespace}}},
	})
	return data
}

// Write puts data at path, for its owner alone. The file appears whole or not at all. It does not
// replace a kubeconfig that has other clusters, users or contexts, which would be lost.
func Write(path string, data []byte) error {
	err := checkReplaceable(path, data)
	if err == nil {
		err = wholefile.WriteBytes(path, wholefile.Private, data)
	}
	if err != nil {
		return fmt.Errorf("writing the kubeconfig %s: %w", path, err)
	}
	return nil
}

func checkReplaceable(path string, data []byte) error {
	if err := wholefile.Check(path); err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	ours := entryNames(data)
	for _, name := range entryNames(old) {
		if !slices.Contains(ours, name) {
			return fmt.Errorf("it has an entry for %q, which would be lost; name another file, or remove this one", name)
		}
	}
	return nil
}

func entryNames(data []byte) (names []string) {
	var config struct{ Clusters, Users, Contexts []struct{ Name string } }
	_ = yaml.Unmarshal(data, &config) // what is no kubeconfig has none
	for _, entry := range slices.Concat(config.Clusters, config.Users, config.Contexts) {
		names = append(names, entry.Name)
	}
	return names
}
