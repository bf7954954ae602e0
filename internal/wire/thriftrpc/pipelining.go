package thriftrpc

// pipeliningField is a field that Flume's service does not have, and so skips. In the arguments
// of a connection's first call it says that the sender can go on without waiting for answers.
// In the results it says that the receiver agrees: see rpc.Reply. Its value is a version.
const (
	pipeliningField   = 'M'<<8 | 'R'
	pipeliningVersion = 1
)

func (e Encoding) appendPipelining(dst []byte) []byte {
	return e.appendI32(e.appendAnyField(dst, pipeliningField, kindI32), pipeliningVersion)
}

func isPipelining(id int, k kind) bool { return id == pipeliningField && k == kindI32 }
