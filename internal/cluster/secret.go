package cluster

import (
	"crypto/ed25519"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
)

// TokenVariable holds the secret that a job's tasks share, where they share no home directory.
const TokenVariable = "RIDGELINE_TOKEN"

func configFolder() (string, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	folder = filepath.Join(folder, "ridgeline")
	return folder, os.MkdirAll(folder, 0o700)
}

// readSecret returns the job's secret, from TokenVariable or else the user's token file. It creates the file on first use. Of
// the tasks that race to, one wins and all read its secret.
func readSecret() (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	folder, err := configFolder()
	path := filepath.Join(folder, "token")
	_, statErr := os.Stat(path)
	if err == nil && statErr != nil {
		if err = writeAtomically(path, rand.Text()+rand.Text()+"\n", os.Link); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return "", fmt.Errorf("there is no place for the job's secret (%w); set %s to the same value in every task", err, TokenVariable)
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
		return "", MismatchError(fmt.Sprintf("others can use %s, which holds the job's secret; chmod 600 it, or delete it for a new one", path))
	}
	token := strings.TrimSpace(string(content))
	if token == "" {
		return "", MismatchError(path + " holds no secret; delete it for a new one")
	}
	return token, nil
}

// writeAtomically makes a file appear whole, readable by its owner alone. place is os.Rename to replace a file, or os.Link to
// keep it.
func writeAtomically(path, content string, place func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(content)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	return place(temp.Name(), path)
}

var errWrongSecret = errors.New("the peer holds another secret, or belongs to another job")

// jobTLS gives every task of a job the same key pair, and accepts only a peer that proves it has that key.
func jobTLS(secret, job string) (*tls.Config, error) {
	// Anyone who connects sees the public key, so the derivation is slow, for the sake of a short secret.
	seed, err := pbkdf2.Key(sha256.New, secret, []byte("ridgeline job "+job), 100_000, ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	private := ed25519.NewKeyFromSeed(seed)
	public := private.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:   tls.RequireAnyClientCert,
		// The key is pinned below, in place of names and authorities.
		InsecureSkipVerify:     true,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errWrongSecret
			}
			return nil
		},
	}, nil
}
