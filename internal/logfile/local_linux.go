package logfile

import "golang.org/x/sys/unix"

const zfsMagic = 0x2fc12fc1

// Announces reports whether a watch on a folder hears at once of each write to its files.
func Announces(dir string) bool {
	var volume unix.Statfs_t
	return unix.Statfs(dir, &volume) == nil && isLocal(&volume)
}

func isLocal(volume *unix.Statfs_t) bool {
	switch uint32(volume.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic:
		return true
	}
	return false
}
