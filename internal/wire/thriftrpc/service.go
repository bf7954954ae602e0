package thriftrpc

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/millrace-dev/millrace/internal/rpc"
)

// CategoryHeader holds the category of a Scribe message.
const CategoryHeader = "category"

var categoryKey = []byte(CategoryHeader)

// Service is the receiving end of one connection. It is never Pipelined, so its methods
// do not run beside each other.
type Service struct {
	encoding Encoding
	isScribe bool
	limit    int
	// old is the form of the sender's messages, which the answers copy.
	old bool
	// name is that of the last call, so that a Ticket rarely needs a new copy.
	name []byte
}

// NewService returns Flume's service, for calls of up to limit bytes.
func NewService(encoding Encoding, limit int) *Service {
	return &Service{encoding: encoding, limit: limit}
}

// NewScribeService returns Scribe's service, for calls of up to limit bytes.
func NewScribeService(limit int) *Service {
	return &Service{encoding: Binary, isScribe: true, limit: limit}
}

// Pipelined is false: Thrift has no place for a sender to say so.
func (*Service) Pipelined() bool { return false }

// Next implements rpc.Service. A Ticket's Opening is the method's name.
func (s *Service) Next(data []byte, call *rpc.Call) (int, error) {
	message, size, err := nextFrame(data, s.limit)
	if size == 0 {
		return 0, err
	}
	r := reader{encoding: s.encoding, rest: message}
	v := r.envelope()
	if v.messageType != typeCall || len(v.name) > 256 {
		r.fail(errMalformed)
		return size, r.err
	}
	if !bytes.Equal(s.name, v.name) {
		s.name = bytes.Clone(v.name)
	}
	s.old, call.Serial, call.Opening = v.old, v.serial, s.name
	switch name := string(v.name); {
	case s.isScribe && name == "Log", !s.isScribe && name == "appendBatch":
		call.Method = rpc.AppendBatch
	case !s.isScribe && name == "append":
		call.Method = rpc.Append
	default:
		call.Err = fmt.Errorf("%w %.60q", rpc.ErrUnknownMethod, v.name)
		return size, r.err
	}
	s.readArguments(&r, call)
	return size, r.err
}

func (s *Service) readArguments(r *reader, call *rpc.Call) {
	found := false
	for id, k := r.field(0); k != kindStop; id, k = r.field(id) {
		switch {
		case id == 1 && k == kindStruct && call.Method == rpc.Append:
			found = true
			s.readEvent(r, call)
		case id == 1 && k == kindList && call.Method == rpc.AppendBatch:
			item, count := r.list()
			for found = item == kindStruct || count == 0; found && count > 0 && r.err == nil; count-- {
				s.readEvent(r, call)
			}
		default:
			r.skip(k, 0)
		}
	}
	if !found {
		r.fail(errMalformed) // An OK would make the sender forget events that nobody has.
	}
}

// readEvent reads {1: headers or a category, 2: body}.
func (s *Service) readEvent(r *reader, call *rpc.Call) {
	headerKind := kindMap
	if s.isScribe {
		headerKind = kindString
	}
	var body []byte
	var hasHeaders, hasBody bool
	for id, k := r.field(0); k != kindStop; id, k = r.field(id) {
		switch {
		case id == 1 && k == headerKind && !hasHeaders:
			hasHeaders = true
			s.readHeaders(r, call)
		case id == 2 && k == kindString:
			body, hasBody = r.bytes(), true
		default:
			r.skip(k, 0)
		}
	}
	if !hasHeaders {
		call.EndHeaders(nil)
	}
	if !hasBody {
		r.fail(errors.New("an event has no body; set it, even if it is empty"))
	}
	r.check(call.AddEvent(body))
}

func (s *Service) readHeaders(r *reader, call *rpc.Call) {
	start := r.rest
	var repeated bool
	if r.rest, repeated = call.RepeatHeaders(start); repeated {
		return
	}
	if s.isScribe {
		r.check(call.AddHeader(categoryKey, r.bytes()))
	} else {
		key, value, count := r.mapHead()
		if count > 0 && (key != kindString || value != kindString) {
			r.fail(errMalformed)
		}
		for ; count > 0 && r.err == nil; count-- {
			r.check(call.AddHeader(r.bytes(), r.bytes()))
		}
	}
	call.EndHeaders(start[:len(start)-len(r.rest)])
}

// AppendReply implements rpc.Service.
func (s *Service) AppendReply(dst []byte, t rpc.Ticket) []byte {
	e, v := s.encoding, envelope{messageType: typeReply, name: t.Opening, serial: t.Serial, old: s.old}
	if t.Err == nil || errors.Is(t.Err, rpc.ErrFull) {
		status := int32(statusOK)
		if t.Err != nil {
			status = statusFailed
		}
		dst, start := e.openMessage(dst, v)
		return closeMessage(e.appendI32(e.appendField(dst, 0, kindI32), status), start)
	}
	const unknownMethod, protocolError = 1, 7
	cause := int32(protocolError)
	if errors.Is(t.Err, rpc.ErrUnknownMethod) {
		cause = unknownMethod
	}
	v.messageType = typeException
	dst, start := e.openMessage(dst, v)
	dst = appendBytes(e, e.appendField(dst, 1, kindString), t.Err.Error())
	return closeMessage(e.appendI32(e.appendField(dst, 2, kindI32), cause), start)
}
