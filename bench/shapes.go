//go:build linux

package main

import (
	"bytes"
	"strconv"

	"golang.org/x/text/encoding/simplifiedchinese"
)

// A shape is a kind of line other than the access log's. As an outcome, it wants each line unchanged.
type shape func(dst []byte, r *record) []byte

func (s shape) input(name string) *input {
	return &input{name, func(dst []byte, r *record, _ bool) []byte { return append(s(dst, r), '\n') }}
}

func (s shape) unchanged(dst []byte, r *record) ([]byte, string) { return s(dst, r), onlyPartition }

// between wants each event behind a mark, which shows where one of several lines begins.
func (s shape) between(mark, end string) outcome {
	return func(dst []byte, r *record) ([]byte, string) { return join(s(join(dst, mark), r), end), onlyPartition }
}

var (
	// shortLine has 20 bytes on average, with its line feed.
	shortLine shape = func(dst []byte, r *record) []byte {
		return join(strconv.AppendInt(dst, int64(100_000_000+r.index), 10), " ", r.status, " ", r.length)
	}

	longLine shape = func(dst []byte, r *record) []byte {
		part := append(r.appendAccess(nil), ' ')
		return append(dst, bytes.Repeat(part, 100_000/len(part))...)
	}

	chineseLine shape = func(dst []byte, r *record) []byte {
		return join(dst, r.date, " 信息 [订单服务] 来自 ", r.ip, " 的用户在第", r.shop, "号店铺访问了 ", r.path,
			"，服务器返回状态码", r.status, "，共", r.length, "字节，库存与支付记录均已同步。")
	}

	stackTrace shape = func(dst []byte, r *record) []byte {
		return join(r.appendAccess(dst), "\njava.lang.IllegalStateException: no stock for ", r.path,
			"\n\tat com.example.shop.Stock.reserve(", r.path, ")\n\tat com.example.shop.Orders.place(", r.path, ")")
	}

	gbkLog = &input{"gbk", func(dst []byte, r *record, _ bool) []byte {
		encoded, _ := simplifiedchinese.GBK.NewEncoder().Bytes(chineseLine(nil, r)) // GBK has all its characters.
		return append(append(dst, encoded...), '\n')
	}}
)
