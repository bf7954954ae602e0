package s3

import (
	"context"
	"fmt"
	"strings"

	"github.com/minio/minio-go/v7"
)

// ProbeUpload begins an upload in parts and calls it off. That needs the right to put an
// object, but none to delete one, and leaves no version behind.
func (b *bucket) ProbeUpload(ctx context.Context, path string) error {
	key := strings.TrimPrefix(path, "/")
	upload, err := b.client.NewMultipartUpload(ctx, b.bucket, key, b.putOptions("probe"))
	if code := minio.ToErrorResponse(err).Code; code != "" {
		return fmt.Errorf("%s answers %s: %w", b.endpoint.Host, code, err)
	} else if err != nil {
		return err
	}
	if err := b.client.AbortMultipartUpload(context.WithoutCancel(ctx), b.bucket, key, upload); err != nil {
		return fmt.Errorf("the empty upload of %s stays unfinished: %w; allow s3:AbortMultipartUpload", key, err)
	}
	return nil
}
