package kerberos

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/service"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

var errNoGreeting = errors.New("the sender's first token is no Kerberos ticket")

// CheckKeytab says what keeps the keytab from serving the principal. It asks no KDC.
func (l Login) CheckKeytab() error {
	_, err := l.ownKeys()
	return err
}

// ownKeys leaves out the keys of other principals, whose tickets must not open this service.
func (l Login) ownKeys() (*keytab.Keytab, error) {
	keys, err := readKeytab(l.Keytab)
	if err != nil {
		return nil, fmt.Errorf("reading the keytab %s: %w", l.Keytab, err)
	}
	own := keytab.New()
	name, realm := l.principal()
	for _, entry := range keys.Entries {
		if strings.Join(entry.Principal.Components, "/") == name && (realm == "" || entry.Principal.Realm == realm) {
			own.Entries = append(own.Entries, entry)
		}
	}
	if len(own.Entries) == 0 {
		return nil, fmt.Errorf("the keytab %s has no key for %s; `klist -k` lists its principals", l.Keytab, name)
	}
	return own, nil
}

// Acceptance is the service's side of SASL GSSAPI, with Authentication as its protection.
type Acceptance struct {
	// Proof, if not nil, goes to a client that wants the service to prove itself first.
	Proof []byte
	// Challenge goes to the client next. Its answer must pass Confirm.
	Challenge []byte

	key types.EncryptionKey
}

// Accept checks a client's first token, as a service with this Login's keytab.
func (l Login) Accept(greeting []byte, from net.IP) (a *Acceptance, err error) {
	keys, err := l.ownKeys()
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // The library does not check lengths.
			a, err = nil, errNoGreeting
		}
	}()
	var token spnego.KRB5Token
	if token.Unmarshal(greeting) != nil || !token.IsAPReq() {
		return nil, errNoGreeting
	}
	request := &token.APReq
	settings := service.NewSettings(keys, service.DecodePAC(false), service.ClientAddress(types.HostAddressFromNetIP(from)))
	if valid, _, err := service.VerifyAPREQ(request, settings); !valid {
		return nil, fmt.Errorf("a ticket for %.100q is not valid for %s: %w", request.Ticket.SName.PrincipalNameString(), l.Principal, err)
	}

	a = &Acceptance{key: request.Ticket.DecryptedEncPart.Key}
	if types.IsFlagSet(&request.APOptions, flags.APOptionMutualRequired) {
		if a.Proof, err = prove(request); err != nil {
			return nil, err
		}
	}
	if subkey := request.Authenticator.SubKey; len(subkey.KeyValue) > 0 {
		a.key = subkey
	}
	context, err := newContext(a.key, uint64(uint32(request.Authenticator.SeqNumber)))
	if err != nil {
		return nil, err
	}
	const sentByAcceptor = 1
	offer := gssapi.WrapToken{
		Flags: sentByAcceptor, EC: uint16(context.cipher.GetHMACBitLength() / 8), SndSeqNum: context.sent,
		Payload: binary.BigEndian.AppendUint32(nil, uint32(Authentication)<<24),
	}
	if err := offer.SetCheckSum(a.key, keyusage.GSSAPI_ACCEPTOR_SEAL); err != nil {
		return nil, err
	}
	a.Challenge, err = offer.Marshal()
	return a, err
}

// prove returns the AP-REP token, which the library can read but not write.
func prove(request *messages.APReq) ([]byte, error) {
	asked := request.Authenticator
	secret, err := asn1.Marshal(messages.EncAPRepPart{CTime: asked.CTime, Cusec: asked.Cusec, SequenceNumber: asked.SeqNumber})
	if err != nil {
		return nil, err
	}
	reply := messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP}
	reply.EncPart, err = crypto.GetEncryptedData(asn1tools.AddASNAppTag(secret, asnAppTag.EncAPRepPart),
		request.Ticket.DecryptedEncPart.Key, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	body, bodyErr := asn1.Marshal(reply)
	mechanism, mechanismErr := asn1.Marshal(gssapi.OIDKRB5.OID())
	const tokenID = "\x02\x00"
	return asn1tools.AddASNAppTag(slices.Concat(mechanism, []byte(tokenID), asn1tools.AddASNAppTag(body, asnAppTag.APREP)), 0),
		errors.Join(bodyErr, mechanismErr)
}

// Confirm checks the client's answer to the Challenge.
func (a *Acceptance) Confirm(answer []byte) error {
	var token gssapi.WrapToken
	if token.Unmarshal(answer, false) == nil && len(token.Payload) >= 4 && Protection(token.Payload[0]) == Authentication {
		if valid, _ := token.Verify(a.key, keyusage.GSSAPI_INITIATOR_SEAL); valid {
			return nil
		}
	}
	return errors.New("the sender's answer fails Kerberos's check, or asks for more than authentication")
}
