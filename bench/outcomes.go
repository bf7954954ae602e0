//go:build linux

package main

import (
	"bytes"
	"strconv"
)

// An outcome appends the line that a record must become, and names the file or folder
// under the output folder that must hold it. No name means that the record is dropped.
type outcome func(dst []byte, r *record) (line []byte, partition string)

const onlyPartition = "all"

func unchanged(dst []byte, r *record) ([]byte, string) { return r.appendAccess(dst), onlyPartition }

func withHeaders(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, "{path=", r.path, ", method=", r.method, ", ip=", r.ip, ", status=", r.status, "} "), r)
}

func withFields(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, r.path, " ", r.method, " ", r.ip, " ", r.status, " "), r)
}

func masked(dst []byte, r *record) ([]byte, string) {
	line, partition := unchanged(dst, r)
	return bytes.Replace(line, []byte(r.ip), []byte("x.x.x.x"), 1), partition
}

func tagged(dst []byte, r *record) ([]byte, string) { return unchanged(join(dst, syslogTag), r) }

func byKindAndApp(dst []byte, r *record) ([]byte, string) {
	if r.kind == "error" {
		return r.appendJSON(dst), "errors-" + r.app
	}
	return r.appendJSON(dst), "events-" + r.app
}

func byApp(dst []byte, r *record) ([]byte, string) { return r.appendJSON(dst), r.app }

func errorEvents(dst []byte, r *record) ([]byte, string) {
	if r.kind != "error" {
		return dst, ""
	}
	return r.appendJSON(dst), onlyPartition
}

func byHour(dst []byte, r *record) ([]byte, string) { return r.appendAccess(dst), r.date[12:14] }

func byShop(dst []byte, r *record) ([]byte, string) { return r.appendJSON(dst), r.shop }

func withStatusHeader(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, "{status=", r.status, "} "), r)
}

func withStatusField(dst []byte, r *record) ([]byte, string) {
	return unchanged(join(dst, r.status, " "), r)
}

func asNumber(dst []byte, r *record) ([]byte, string) {
	return strconv.AppendInt(dst, int64(r.index), 10), onlyPartition
}

// ifFailed keeps only the records of which the status is 404 or 5xx.
func (want outcome) ifFailed(dst []byte, r *record) ([]byte, string) {
	if r.status != "404" && r.status[0] != '5' {
		return dst, ""
	}
	return want(dst, r)
}
