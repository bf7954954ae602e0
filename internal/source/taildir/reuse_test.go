package taildir

import "testing"

// A new copy often gets the inode of the oldest, which was just deleted. Writing over that
// one has the same effect on every file system.
func TestCopyWithTheInodeOfAnEarlierCopy(t *testing.T) {
	eachPattern(t, func(r *rig, during func(func())) {
		r.write("app.log", 100)
		for range 2 {
			during(func() {
				r.write("app.log", 50)
				r.copyLog("app.log.1")
				r.truncate("app.log")
				r.write("app.log", 60)
			})
		}
		r.expectAnyOrder()
	})
}
