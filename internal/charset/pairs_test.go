package charset

import "testing"

func TestEveryPairDecodesLikeTheLibrary(t *testing.T) {
	for _, name := range []string{"GBK", "GB18030", "Big5", "Shift_JIS", "EUC-JP", "EUC-KR"} {
		c := lookup(t, name)
		for _, policy := range []Policy{Replace, Fail} {
			d := c.NewDecoder(policy)
			var got, want []byte
			for pair := 0x8000; pair <= 0xffff; pair++ {
				first, second := byte(pair>>8), byte(pair)
				text := append([]byte("a\xb0\xa1"), first, second, first, second, '0', '1', '2', '3', '4', '5', '6', '7', first)
				text = text[:len(text)-pair%3]
				var gotBad, wantBad int
				got, gotBad = d.Append(got[:0], text)
				if want, wantBad = d.appendByLibrary(want[:0], text); string(got) != string(want) || gotBad != wantBad {
					t.Fatalf("%s, %q: got %q and %d, want %q and %d", name, text, got, gotBad, want, wantBad)
				}
			}
		}
	}
}
