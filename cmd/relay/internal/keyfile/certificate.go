package keyfile

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
)

// Certificate reads a certificate chain and its private key, which may share
// one file.
func Certificate(certPath, keyPath string) (tls.Certificate, error) {
	chain, err := PEM(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := PEM(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	if strings.Contains(string(key), "ENCRYPTED") {
		return tls.Certificate{}, encrypted(keyPath)
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err != nil && certPath == keyPath {
		return tls.Certificate{}, fmt.Errorf("%s does not hold a certificate and its key: %w", certPath, err)
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("%s and %s are not a certificate and its key: %w", certPath, keyPath, err)
	}
	return cert, nil
}

// Roots reads the certificates of the authorities to trust.
func Roots(path string) (*x509.CertPool, error) {
	text, err := PEM(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate", path)
	}
	return pool, nil
}

func encrypted(path string) error {
	return fmt.Errorf(`%s needs a passphrase; make a copy without one, using "openssl pkey"`, path)
}
