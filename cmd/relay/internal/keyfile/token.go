package keyfile

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stepwire/stepwire/auth"
)

// TokenKey reads a key for join tokens: an Ed25519 public or private key in
// PEM form, or a line of text that is an HS256 secret. The key's id is the
// file's name without its extension.
func TokenKey(path string) (auth.TokenKey, error) {
	text, err := Text(path)
	if err != nil {
		return auth.TokenKey{}, err
	}
	if strings.Contains(text, "BEGIN ENCRYPTED") {
		return auth.TokenKey{}, encrypted(path)
	}
	key, err := parseTokenKey(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), text)
	if err != nil {
		return auth.TokenKey{}, fmt.Errorf("%s %w", path, err)
	}
	return key, nil
}

// isPublicKey recognises an OpenSSH key, a JSON web key, and PEM without its
// first and last lines. A public key in the wrong form must never pass for a
// secret, or anybody who has it could sign tokens.
func isPublicKey(text string) bool {
	bare := strings.Trim(strings.Join(strings.Fields(text), ""), `"'=`)
	der, _ := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(bare))
	_, notPKIX := x509.ParsePKIXPublicKey(der)
	_, notPKCS1 := x509.ParsePKCS1PublicKey(der)
	_, notCertificate := x509.ParseCertificate(der)
	return notPKIX == nil || notPKCS1 == nil || notCertificate == nil ||
		slices.ContainsFunc([]string{"ssh-", "ecdsa-", "{"}, func(start string) bool { return strings.HasPrefix(text, start) })
}

func parseTokenKey(id, text string) (auth.TokenKey, error) {
	if strings.Contains(text, "-----") {
		return parseEd25519(id, text)
	}
	if isPublicKey(text) {
		return auth.TokenKey{}, errors.New(`looks like a public key that is not in PEM form; export it with "openssl pkey -pubout"`)
	}
	if strings.Contains(text, "\n") {
		return auth.TokenKey{}, errors.New("has several lines; it must hold a secret on one line, or an Ed25519 key in PEM form")
	}
	key, err := auth.NewHS256Key(id, []byte(text))
	if err != nil {
		return auth.TokenKey{}, fmt.Errorf(`is no usable secret: %w; make one with "openssl rand -hex 32"`, err)
	}
	return key, nil
}

func parseEd25519(id, text string) (auth.TokenKey, error) {
	found, err := blocks(text)
	if err != nil {
		return auth.TokenKey{}, err
	}
	if len(found) > 1 {
		return auth.TokenKey{}, fmt.Errorf("holds %d PEM blocks; give each key a file of its own", len(found))
	}
	// A block that does not parse is nil here, and so is not the key wanted.
	public, _ := x509.ParsePKIXPublicKey(found[0].Bytes)
	if key, ok := public.(ed25519.PublicKey); ok {
		return auth.NewEdDSAVerifier(id, key)
	}
	private, _ := x509.ParsePKCS8PrivateKey(found[0].Bytes)
	if key, ok := private.(ed25519.PrivateKey); ok {
		return auth.NewEdDSAKey(id, key)
	}
	return auth.TokenKey{}, errors.New(`is not an Ed25519 key; make one with "openssl genpkey -algorithm ed25519"`)
}
