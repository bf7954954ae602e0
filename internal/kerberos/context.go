package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// Protection is what SASL does to messages after the login. The values are RFC 4752's bits.
type Protection byte

// The protections, from weakest to strongest.
const (
	Authentication Protection = 1 << iota
	Integrity
	Privacy
)

// sealed is the flag of an encrypted token (RFC 4121).
const sealed = 2

// maxMessage is the largest length that SASL can announce.
const maxMessage = 1<<24 - 1

var errForged = errors.New("a message from the service fails Kerberos's check")

// Context is the client's side of SASL GSSAPI. One Wrap and one Unwrap may run at a time.
type Context struct {
	// Principal is who has logged in.
	Principal string
	// Protection is what Agree chose.
	Protection Protection

	key            types.EncryptionKey
	cipher         etype.EType
	sent, received uint64
	hasReceived    bool
}

func newContext(key types.EncryptionKey, sequence uint64) (*Context, error) {
	if key.KeyType == etypeID.RC4_HMAC || key.KeyType == etypeID.DES3_CBC_SHA1_KD {
		return nil, errors.New("the KDC gave an RC4 or DES session key; allow AES in krb5.conf and for the service's principal")
	}
	cipher, err := crypto.GetEtype(key.KeyType)
	return &Context{key: key, cipher: cipher, sent: sequence}, err
}

// Agree answers the service's challenge with the strongest protection that it offers,
// which must be no weaker than least. Only the true service can make that challenge.
func (c *Context) Agree(challenge []byte, least Protection) ([]byte, error) {
	offer, err := c.Unwrap(challenge)
	if err != nil {
		return nil, err
	}
	for _, protection := range []Protection{Privacy, Integrity, Authentication} {
		if len(offer) == 4 && Protection(offer[0])&protection != 0 && protection >= least {
			answer, err := c.Wrap(binary.BigEndian.AppendUint32(nil, uint32(protection)<<24|maxMessage))
			c.Protection = protection
			return answer, err
		}
	}
	return nil, fmt.Errorf("the service does not offer %s", least)
}

// String returns the protection's name in Hadoop's settings.
func (p Protection) String() string {
	switch p {
	case Privacy:
		return "privacy"
	case Integrity:
		return "integrity"
	default:
		return "authentication"
	}
}

// Weakest returns the weakest of the named protections, or zero if there is none, and
// whether it knows all the names.
func Weakest(names []string) (weakest Protection, ok bool) {
	known := []Protection{Authentication, Integrity, Privacy}
	for _, name := range names {
		i := slices.IndexFunc(known, func(p Protection) bool { return strings.EqualFold(p.String(), name) })
		if i < 0 {
			return 0, false
		} else if weakest == 0 || known[i] < weakest {
			weakest = known[i]
		}
	}
	return weakest, true
}

// Wrap signs a message, and under Privacy also encrypts it.
func (c *Context) Wrap(message []byte) ([]byte, error) {
	sequence := c.sent
	c.sent++
	if c.Protection == Privacy {
		header := binary.BigEndian.AppendUint64([]byte{5, 4, sealed, gssapi.FillerByte, 0, 0, 0, 0}, sequence)
		_, secret, err := c.cipher.EncryptMessage(c.key.KeyValue, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		return append(header, secret...), err
	}
	token := gssapi.WrapToken{EC: uint16(c.cipher.GetHMACBitLength() / 8), SndSeqNum: sequence, Payload: message}
	if err := token.SetCheckSum(c.key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return nil, err
	}
	return token.Marshal()
}

// Unwrap checks the service's next message and returns what it says.
func (c *Context) Unwrap(wrapped []byte) ([]byte, error) {
	var token gssapi.WrapToken
	if token.Unmarshal(wrapped, true) != nil || c.hasReceived && token.SndSeqNum != c.received+1 {
		return nil, errForged
	}
	c.received, c.hasReceived = token.SndSeqNum, true
	if c.Protection != Privacy {
		if valid, _ := token.Verify(c.key, keyusage.GSSAPI_ACCEPTOR_SEAL); !valid {
			return nil, errForged
		}
		return token.Payload, nil
	}
	header, secret := wrapped[:gssapi.HdrLen], wrapped[gssapi.HdrLen:]
	trailer := int(token.EC) + len(header)
	if len(secret) < c.cipher.GetConfounderByteSize()+trailer+c.cipher.GetHMACBitLength()/8 {
		return nil, errForged
	}
	plain, err := c.cipher.DecryptMessage(c.key.KeyValue, secret, keyusage.GSSAPI_ACCEPTOR_SEAL)
	if err != nil || !bytes.HasSuffix(plain, header) {
		return nil, errForged
	}
	return plain[:len(plain)-trailer], nil
}
