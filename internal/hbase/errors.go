package hbase

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var (
	errNotRPC     = errors.New("the answer is not HBase's RPC; check that zookeeperQuorum and znodeParent lead to this HBase")
	errHungUp     = errors.New("the server closed the connection")
	errUnassigned = errors.New("a region has no server yet")
)

// exception is a Java exception that a server sent.
type exception struct {
	// class has no package, and text no stack trace.
	class, text string
}

func newException(class, trace string) *exception {
	text, _, _ := strings.Cut(trace, "\n")
	return &exception{class: class[strings.LastIndexByte(class, '.')+1:], text: strings.TrimPrefix(strings.TrimSpace(text), class+": ")}
}

func (e *exception) Error() string {
	message := fmt.Sprintf("%s: %.300s", e.class, e.text)
	switch {
	case e.class == "NoSuchColumnFamilyException":
		return message + "; correct columnFamily, or add the family to the table"
	case e.class == "NotServingRegionException":
		return message + "; if this lasts, see whether the table is disabled"
	case e.text == "Authentication is required":
		return message + "; set kerberosPrincipal and kerberosKeytab, and give the agent the cluster's hbase-site.xml"
	case e.class == "AccessDeniedException":
		return message + "; grant this user the permission W on the table"
	case strings.Contains(e.text, "isn't 64 bits wide"), strings.Contains(e.text, "Field is not a long"):
		return message + "; the cell holds no counter, so delete it or choose another serializer.incrementRow"
	}
	return message
}

// cellLimit returns the size that a server gives as its reason for refusing a cell.
func (e *exception) cellLimit() (limit int, ok bool) {
	const words = " exceeds limit of "
	at := strings.LastIndex(e.text, words)
	if at < 0 || e.class != "DoNotRetryIOException" {
		return 0, false
	}
	limit, err := strconv.Atoi(strings.TrimSuffix(e.text[at+len(words):], " bytes"))
	return limit, err == nil
}

// isRoutine reports whether err comes from a healthy cluster that is moving, splitting
// or flushing a region.
func isRoutine(err error) bool {
	if e := (*exception)(nil); errors.As(err, &e) {
		switch e.class {
		case "NotServingRegionException", "RegionMovedException", "RegionOpeningException", "WrongRegionException",
			"RegionTooBusyException", "CallQueueTooBigException", "RpcThrottlingException":
			return true
		}
	}
	return errors.Is(err, errUnassigned)
}

// IsDenied reports whether err is the lack of a permission.
func IsDenied(err error) bool {
	var e *exception
	return errors.As(err, &e) && e.class == "AccessDeniedException" && strings.Contains(e.text, "Insufficient permissions")
}

// staleError is the failure of a connection that has worked before. The server may
// merely have closed it for being idle.
type staleError struct{ error }

func (e staleError) Unwrap() error { return e.error }
