// Package kubeconfig writes the kubeconfig of a server of our own.
package kubeconfig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"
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

// Write puts data at path, for its owner alone. The file appears whole or not at all.
func Write(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-")
	if err == nil {
		defer os.Remove(file.Name())
		_, err = file.Write(data)
		if err = errors.Join(err, file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
	}
	if err != nil {
		return fmt.Errorf("writing the kubeconfig %s: %w", path, err)
	}
	return nil
}
