package hdfs

import (
	"errors"
	"net"
	"slices"
	"strconv"
	"time"
)

const (
	// leaseRenewal is a third of the time after which another client may take a file.
	leaseRenewal = 20 * time.Second
	// replicaWarningPause keeps a cluster that is short of datanodes from filling the log.
	replicaWarningPause = 24 * time.Hour
)

// block is the one that a file is writing.
type block struct {
	// start is the file's length when the block was added.
	start    int64
	id       message
	holder   string
	pipeline []datanode
}

// serve passes on the library's calls for a file that is being written, and mends some.
func (f *file) serve(method string, request message) (message, error) {
	switch method {
	case "create":
		return f.createOnNamenode(request.Text(3))
	case "addBlock":
		return f.addBlock(request)
	case "complete":
		return f.complete(request)
	case "renewLease":
		// The library asks every second, and would take one failure for a lost namenode.
		if time.Since(f.renewed) > leaseRenewal {
			f.renewed = time.Now()
			go f.call(method, request) //nolint:errcheck // A lost lease fails the next sync.
		}
		return nil, nil
	case "updateBlockForPipeline":
		return nil, nil // Only pipeline recovery needs it, and the library ignores the answer.
	}
	return f.call(method, request)
}

func (f *file) call(method string, request message) (message, error) {
	return f.store.namenodes.call(f.life, patient, method, request)
}

// createOnNamenode offers no encryption protocol, so that an encryption zone refuses the file.
func (f *file) createOnNamenode(holder string) (message, error) {
	const onlyIfAbsent, withReplicas, makeParent = 0x01, 0x80, false
	answer, err := f.store.call(f.life, "create", about(f.path).
		With(2, permission(0o666&^f.store.umask)).WithText(3, holder).
		WithNumber(4, onlyIfAbsent|withReplicas).WithFlag(5, makeParent).
		WithNumber(6, uint64(f.replication)).WithNumber(7, uint64(f.blockSize)).
		With(9, permission(0o666))) // A folder's default ACL takes the place of the umask.
	if err == nil && answer.Child(1) == nil {
		err = errors.New("the namenode is older than Hadoop 2.7")
	}
	f.id = fileStatus(answer.Child(1)).id()
	return answer, err
}

func (f *file) addBlock(request message) (message, error) {
	choosy := slices.Clone(request)
	for _, suspect := range f.store.suspects.current(f.store.namenodes.life) {
		choosy = choosy.With(4, suspect.info)
	}
	answer, err := f.call("addBlock", choosy)
	if thrown(err, "IOException") && len(choosy) > len(request) {
		answer, err = f.call("addBlock", request) // Only suspects are left, and one may be back.
	}
	if err != nil {
		return nil, err
	}
	located := answer.Child(1)
	f.block = block{start: f.length, id: located.Child(1), holder: request.Text(2)}
	for _, info := range located.Children(3) {
		id := info.Child(1)
		host := id.Text(1)
		if f.store.datanodesByName {
			host = id.Text(2)
		}
		f.block.pipeline = append(f.block.pipeline, datanode{info, net.JoinHostPort(host, strconv.FormatUint(id.Number(4), 10))})
	}
	if f.block.pipeline == nil {
		return nil, errors.New("the namenode gave a block with no datanode")
	}
	f.warnOfFewReplicas()
	// A datanode reserves the length that it is told, or else its own block size. Fields
	// that are appended merge into those before.
	return answer.With(1, message{}.With(1, message{}.WithNumber(4, uint64(f.blockSize)))), nil
}

func (f *file) warnOfFewReplicas() {
	s, wanted := f.store, int(f.replication)
	if s.minReplicas > 0 {
		wanted = min(wanted, s.minReplicas)
	}
	last, now := s.lastReplicaWarning.Load(), time.Now()
	if len(f.block.pipeline) < wanted && now.Sub(time.Unix(last, 0)) > replicaWarningPause && s.lastReplicaWarning.CompareAndSwap(last, now.Unix()) {
		s.log.Warn("blocks are under-replicated, and writing goes on; add datanodes or lower dfs.replication",
			"path", f.path, "replicas", len(f.block.pipeline), "wanted", wanted)
	}
}

// complete repeats the very same call until the datanodes have reported the last block.
// The library would repeat it without naming that block.
func (f *file) complete(request message) (answer message, err error) {
	err = f.store.namenodes.poll(f.life, "the datanodes' report of the last block", func() (bool, error) {
		answer, err = f.call("complete", request)
		return answer.Flag(1), err
	})
	return answer, err
}

// abandonEmptyBlock gives back a block whose first packet failed. It holds nothing that
// was synced, and its recovery would wait for datanodes that may never return.
func (f *file) abandonEmptyBlock() {
	_, _ = f.store.call(f.life, "abandonBlock", // If this fails, Seize has more to do.
		message{}.With(1, f.block.id).WithText(2, f.path).WithText(3, f.block.holder).WithNumber(4, f.id))
}
