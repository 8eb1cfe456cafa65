package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	keyFile   = "service-account.key"
	tokenFile = "tokens.csv"
)

// writeCredentials makes up a signing key and an administrator that last as long as the server.
func (c *ControlPlane) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	kubeconfig := clientcmdapi.Config{
		CurrentContext: "local",
		Contexts:       map[string]*clientcmdapi.Context{"local": {Cluster: "local", AuthInfo: "admin"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"local": {Server: c.url, CertificateAuthority: c.Config().CAFile}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: c.token}},
	}
	return errors.Join(
		os.WriteFile(c.path(keyFile), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), 0o600),
		os.WriteFile(c.path(tokenFile), []byte(c.token+",admin,admin,system:masters\n"), 0o600),
		clientcmd.WriteToFile(kubeconfig, c.Kubeconfig()),
	)
}
