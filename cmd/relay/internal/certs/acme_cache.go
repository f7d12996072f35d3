package certs

import (
	"crypto/ecdsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stepwire/stepwire/cmd/internal/atomicfile"
	"github.com/stepwire/stepwire/cmd/relay/internal/keyfile"
)

// A cache is one authority's directory, as it concerns one name. Its layout is that of
// x/crypto's autocert, with which the first release wrote it:
//
//	acme_account+key   the account's private key
//	NAME               the certificate's private key, and then its chain
//	NAME+refusals      when validations last failed
type cache struct{ dir, name string }

func (c cache) path(suffix string) string {
	return filepath.Join(c.dir, strings.ReplaceAll(c.name, ":", "_")+suffix) // Windows allows no colon.
}

// accountKey makes the key if there is none. A damaged one is reported, not replaced.
func (c cache) accountKey() (*ecdsa.PrivateKey, error) {
	path := filepath.Join(c.dir, "acme_account+key")
	text, err := keyfile.PEM(path)
	if errors.Is(err, fs.ErrNotExist) {
		return createKey(path)
	}
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s is damaged; restore it, or remove it to open a new account", path)
}

func createKey(path string) (*ecdsa.PrivateKey, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	text, err := encodeKey(key)
	if err != nil {
		return nil, err
	}
	return key, atomicfile.Write(path, string(text))
}

func encodeKey(key *ecdsa.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}

func (c cache) certificate() (*tls.Certificate, error) {
	cert, err := keyfile.Certificate(c.path(""), c.path(""))
	if err != nil {
		return nil, err
	}
	return &cert, cert.Leaf.VerifyHostname(c.name)
}

// saveCertificate takes one whose key is from newKey.
func (c cache) saveCertificate(cert *tls.Certificate) error {
	text, err := encodeKey(cert.PrivateKey.(*ecdsa.PrivateKey))
	if err != nil {
		return err
	}
	for _, der := range cert.Certificate {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})...)
	}
	return atomicfile.Write(c.path(""), string(text))
}

// refusals returns none if the file is missing or damaged.
func (c cache) refusals() []time.Time {
	var times []time.Time
	text, err := os.ReadFile(c.path("+refusals"))
	if err != nil || json.Unmarshal(text, &times) != nil {
		return nil
	}
	return slices.DeleteFunc(times, time.Now().Before) // written by a clock that was wrong
}

func (c cache) saveRefusals(times []time.Time) error {
	text, err := json.Marshal(times)
	if err != nil {
		return err
	}
	return atomicfile.Write(c.path("+refusals"), string(text))
}
