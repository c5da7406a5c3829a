package keyring

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// ErrMalformed says no more than that, because a parser's message could quote the secret.
var ErrMalformed = errors.New("not a valid Docker configuration")

type login struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Auth     string `json:"auth"`
	// Email is unused, but one of the wrong type fails the kubelet too.
	Email string `json:"email"`
}

// Parse reads a pull secret. Like the kubelet, it takes a secret of any other type to be empty.
func Parse(secret *corev1.Secret) (Keyring, error) {
	logins, err := decode(secret)
	if err != nil {
		return Keyring{}, ErrMalformed
	}
	var ring Keyring
	for _, written := range slices.Sorted(maps.Keys(logins)) {
		credential, err := logins[written].credential()
		if err != nil {
			return Keyring{}, err
		}
		credential.Secret = secret.Namespace + "/" + secret.Name
		if key, ok := normalise(written); ok {
			if where, ok := locate(key); ok {
				ring.entries = append(ring.entries, entry{key, where, credential})
			}
		}
	}
	return Join(ring), nil
}

func decode(secret *corev1.Secret) (map[string]login, error) {
	var config struct {
		Auths map[string]login `json:"auths"`
	}
	var err error
	if data := secret.Data[corev1.DockerConfigJsonKey]; secret.Type == corev1.SecretTypeDockerConfigJson && len(data) > 0 {
		err = json.Unmarshal(data, &config)
	} else if data := secret.Data[corev1.DockerConfigKey]; secret.Type == corev1.SecretTypeDockercfg && len(data) > 0 {
		err = json.Unmarshal(data, &config.Auths)
	}
	return config.Auths, err
}

func (l login) credential() (Credential, error) {
	if l.Auth == "" {
		return Credential{Username: l.Username, Password: l.Password}, nil
	}
	encoding := base64.RawStdEncoding
	if strings.HasSuffix(strings.TrimSpace(l.Auth), "=") {
		encoding = base64.StdEncoding
	}
	decoded, err := encoding.DecodeString(l.Auth)
	username, password, ok := strings.Cut(string(decoded), ":")
	if err != nil || !ok {
		return Credential{}, ErrMalformed
	}
	return Credential{Username: username, Password: password}, nil
}
