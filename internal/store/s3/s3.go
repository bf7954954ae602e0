// Package s3 is the store.Bucket for Amazon S3 and the servers that speak its protocol.
package s3

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/encrypt"

	"github.com/millrace-dev/millrace/internal/store"
)

const (
	// tokenName is the metadata by which an object is known for ours.
	tokenName = "Millrace-Token"
	// stallTimeout is how long a server may take no bytes of an upload.
	stallTimeout = time.Minute
	// tries covers a connection that the server closed while idle. The agent does the rest.
	tries = 3
)

type bucket struct {
	*Settings
	client    *minio.Core
	login     *credentials.Credentials
	transport *http.Transport
	// unconditional is set once the server has said that it does not know If-None-Match.
	unconditional atomic.Bool
}

// Connect returns the bucket, and contacts nobody yet.
func (s *Settings) Connect() (store.Bucket, error) {
	secure := s.endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if s.proxy != nil {
		transport.Proxy = http.ProxyURL(s.proxy)
	}
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
	b := &bucket{Settings: s, login: credentials.NewChainCredentials(s.credentials), transport: transport}
	b.client, err = minio.NewCore(s.endpoint.Host, &minio.Options{
		Creds: b.login, Secure: secure, Transport: transport, Region: s.region, BucketLookup: s.lookup, MaxRetries: tries,
	})
	if err != nil {
		return nil, fmt.Errorf("S3 at %s: %w", s.endpoint, err)
	}
	// Private networks often reach only the endpoints that Hadoop uses.
	b.client.SetS3EnableDualstack(false)
	return b, nil
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (b *bucket) Close() error {
	b.transport.CloseIdleConnections()
	return nil
}

func (b *bucket) Upload(ctx context.Context, path string, content *io.SectionReader, token string) error {
	err := b.upload(ctx, strings.TrimPrefix(path, "/"), content, token)
	if err == nil {
		return nil
	}
	if code := minio.ToErrorResponse(err).Code; code != "" {
		user := "with no credentials (set fs.s3a.access.key and fs.s3a.secret.key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
		if login, _ := b.login.GetWithContext(b.client.CredContext()); len(login.AccessKeyID) > 0 {
			user = "with the access key ending in " + login.AccessKeyID[max(len(login.AccessKeyID)-4, 0):]
		}
		err = fmt.Errorf("%s, %s: %w", user, code, err)
	}
	return fmt.Errorf("upload of %s%s to %s: %w", b.bucket, path, b.endpoint.Host, err)
}

func (b *bucket) upload(ctx context.Context, key string, content *io.SectionReader, token string) error {
	// Looking first spares a repeated upload, and protects others' objects on servers that
	// ignore the condition. One who may not list the bucket is refused in place of a 404.
	err := b.checkOwner(ctx, key, token)
	if status := statusOf(err); status != http.StatusNotFound && status != http.StatusForbidden {
		return err
	}
	conditional := !b.unconditional.Load()
	err = b.put(ctx, key, content, token, conditional)
	if conditional && (statusOf(err) == http.StatusNotImplemented || minio.ToErrorResponse(err).Code == minio.NotImplemented) {
		if err = b.put(ctx, key, content, token, false); err == nil {
			b.unconditional.Store(true)
		}
	}
	if statusOf(err) != http.StatusPreconditionFailed {
		return err
	}
	if err = b.checkOwner(ctx, key, token); statusOf(err) == http.StatusForbidden {
		return errors.New("an object has this name, and may be ours; allow s3:GetObject so that the agent can tell")
	}
	return err
}

func statusOf(err error) int { return minio.ToErrorResponse(err).StatusCode }

// checkOwner succeeds if the object exists and has the token.
func (b *bucket) checkOwner(ctx context.Context, key, token string) error {
	object, err := b.client.StatObject(ctx, b.bucket, key, minio.StatObjectOptions{ServerSideEncryption: b.encryption})
	if err == nil && object.UserMetadata[tokenName] != token {
		return fs.ErrExist
	}
	return err
}

func (b *bucket) putOptions(token string) minio.PutObjectOptions {
	// The signed MD5 protects the bytes, in a way that every server knows.
	options := minio.PutObjectOptions{
		UserMetadata: map[string]string{tokenName: token}, ServerSideEncryption: b.encryption,
		StorageClass: b.storageClass, DisableContentSha256: true,
	}
	if b.acl != "" {
		options.UserMetadata["x-amz-acl"] = b.acl
	}
	return options
}

func (b *bucket) put(ctx context.Context, key string, content *io.SectionReader, token string, conditional bool) error {
	options := b.putOptions(token)
	if content.Size() > b.PartSize {
		return b.putParts(ctx, key, content, options, conditional)
	}
	if conditional {
		options.SetMatchETagExcept("*")
	}
	whole, sum, err := section(content, 0, content.Size())
	if err == nil {
		_, err = b.client.PutObject(ctx, b.bucket, key, whole, whole.Size(), sum, "", options)
	}
	return err
}

// putParts stands in for the library's own, which drops the condition.
func (b *bucket) putParts(ctx context.Context, key string, content *io.SectionReader, options minio.PutObjectOptions, conditional bool) (err error) {
	upload, err := b.client.NewMultipartUpload(ctx, b.bucket, key, options)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = b.client.AbortMultipartUpload(ctx, b.bucket, key, upload)
		}
	}()
	var parts []minio.CompletePart
	for offset := int64(0); offset < content.Size(); offset += b.PartSize {
		piece, sum, err := section(content, offset, min(b.PartSize, content.Size()-offset))
		if err != nil {
			return err
		}
		part, err := b.client.PutObjectPart(ctx, b.bucket, key, upload, len(parts)+1, piece, piece.Size(),
			minio.PutObjectPartOptions{Md5Base64: sum, SSE: customerKey(b.encryption), DisableContentSha256: true})
		if err != nil {
			return err
		}
		parts = append(parts, minio.CompletePart{PartNumber: part.PartNumber, ETag: part.ETag})
	}
	options = minio.PutObjectOptions{ServerSideEncryption: customerKey(b.encryption)}
	if conditional {
		options.SetMatchETagExcept("*")
	}
	_, err = b.client.CompleteMultipartUpload(ctx, b.bucket, key, upload, parts, options)
	return err
}

// customerKey returns the one kind of encryption that every request must name again.
func customerKey(encryption encrypt.ServerSide) encrypt.ServerSide {
	if encryption == nil || encryption.Type() != encrypt.SSEC {
		return nil
	}
	return encryption
}

// section returns a part of content with its Content-MD5.
func section(content io.ReaderAt, offset, size int64) (*io.SectionReader, string, error) {
	hash := md5.New()
	_, err := io.CopyN(hash, io.NewSectionReader(content, offset, size), size)
	return io.NewSectionReader(content, offset, size), base64.StdEncoding.EncodeToString(hash.Sum(nil)), err
}
