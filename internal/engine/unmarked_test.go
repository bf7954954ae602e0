package engine_test

import (
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-dev/millrace/internal/vfs"
)

const syncTime = 3 * time.Second

// slowDisk takes syncTime to sync a file.
type slowDisk struct{ vfs.FS }

type slowFile struct{ vfs.File }

func (d slowDisk) Create(path string, mode fs.FileMode) (vfs.File, error) {
	file, err := d.FS.Create(path, mode)
	return slowFile{file}, err
}

func (f slowFile) Sync() error {
	time.Sleep(syncTime)
	return f.File.Sync()
}

// A reader knows that a file_roll file is closed only by the next one being there.
func TestFileRollStartsNoFileWhileTheOneBeforeCanBeUndone(t *testing.T) {
	run(t, func(r *rig) {
		r.start(memoryFlow + "sinks.k1.type = file_roll\nsinks.k1.sink.directory = /out\nsinks.k1.sink.rollInterval = 1\n")
		r.out().Put(batch(0, 10))
		time.Sleep(time.Second + syncTime/2)
		r.out().Put(batch(10, 20))
		synctest.Wait()
		if files := r.disk.Files("/out"); len(files) != 1 {
			r.Errorf("%d files during the first one's last commit", len(files))
		}
		settle()
		if files := r.disk.Files("/out"); len(files) != 2 {
			r.Errorf("%d files after it", len(files))
		}
		r.wantFiles(numbered(0, 20))
	})
}
