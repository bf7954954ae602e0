package thriftsasl

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/millrace-dev/millrace/internal/kerberos"
	"github.com/millrace-dev/millrace/test/harness"
)

// newService returns a service's login, and the start of a true sender's conversation with it.
func newService(t testing.TB) (kerberos.Login, []byte) {
	const name, realm, cipher = "flume/collector", "EXAMPLE.COM", etypeID.AES128_CTS_HMAC_SHA1_96
	keys, now := keytab.New(), time.Now().UTC()
	harness.Must(t, keys.AddEntry(name, realm, "password", now, 1, cipher))
	data, err := keys.Marshal()
	harness.Must(t, err)
	login := kerberos.Login{Principal: name + "@" + realm, Keytab: filepath.Join(t.TempDir(), "keytab")}
	harness.Must(t, os.WriteFile(login.Keytab, data, 0o600))

	sender := client.NewWithPassword("edge", realm, "", config.New())
	ticket, key, err := messages.NewTicket(sender.Credentials.CName(), realm, types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, name), realm,
		types.NewKrbFlags(), keys, cipher, 1, now, now, now.Add(time.Hour), now.Add(time.Hour))
	harness.Must(t, err)
	token, err := spnego.NewKRB5TokenAPREQ(sender, ticket, key, nil, nil)
	harness.Must(t, err)
	greeting, err := token.Marshal()
	harness.Must(t, err)
	return login, appendMessage(appendMessage(nil, statusStart, []byte(mechanism)), statusOK, greeting)
}

func converse(login kerberos.Login, input []byte) (output []byte, err error) {
	var out bytes.Buffer
	err = Accept(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(input), &out}, login, net.IPv4(127, 0, 0, 1))
	return out.Bytes(), err
}

func TestAGreetingAloneAdmitsNobodyAndWorksOnce(t *testing.T) {
	login, greeting := newService(t)
	input := appendMessage(greeting, statusComplete, []byte("\x05\x04\x00\xff\x00\x0c\x00\x00........\x01\x00\x00\x00not a checks"))
	if output, err := converse(login, input); err == nil || output[0] != statusOK || !strings.Contains(err.Error(), "answer fails") {
		t.Errorf("got %q, %v", output, err)
	}
	if output, err := converse(login, input); err == nil || output[0] != statusBad || !strings.Contains(err.Error(), "replay") {
		t.Errorf("the second time got %q, %v", output, err)
	}
}

func TestAKeytabOfAnotherPrincipalIsNamed(t *testing.T) {
	login, _ := newService(t)
	harness.Must(t, login.CheckKeytab())
	login.Principal = "flume/other"
	if err := login.CheckKeytab(); err == nil || !strings.Contains(err.Error(), "no key for flume/other") {
		t.Error(err)
	}
}

func FuzzAccept(f *testing.F) {
	login, greeting := newService(f)
	f.Add(greeting)
	f.Fuzz(func(t *testing.T, input []byte) {
		if _, err := converse(login, input); err == nil {
			t.Fatal("a sender without the session key was let in")
		}
	})
}
