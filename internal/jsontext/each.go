package jsontext

// Each checks that f is an object or an array, perhaps with spaces around it, and gives
// visit its members or items in order. An item has no name. It reports false if f is
// anything else, or as soon as visit does.
func (f Field) Each(visit func(name, value Field) bool) bool {
	s := scanner{text: f}
	pos := s.skipSpace(0)
	opener := s.at(pos)
	if opener != '{' && opener != '[' {
		return false
	}
	closer := opener + '}' - '{'
	for pos = s.skipSpace(pos + 1); s.at(pos) != closer; {
		var name Field
		if opener == '{' {
			if s.at(pos) != '"' {
				return false
			}
			end, _ := s.string(pos)
			colon := s.skipSpace(end)
			if s.at(colon) != ':' {
				return false
			}
			name, pos = f[pos:end], s.skipSpace(colon+1)
		}
		end := s.value(pos, nil, 1)
		if end == bad {
			return false
		}
		value := f[pos:end]
		if value[0] == 'n' {
			value = nil
		}
		if !visit(name, value) {
			return false
		}
		if pos = s.skipSpace(end); s.at(pos) != closer {
			next := s.skipSpace(pos + 1)
			if s.at(pos) != ',' || s.at(next) == closer {
				return false
			}
			pos = next
		}
	}
	return s.skipSpace(pos+1) == len(f)
}
