package expression

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"

	"github.com/millrace-dev/millrace/internal/javaregex"
	"github.com/millrace-dev/millrace/internal/jsontext"
)

// matchesFunction stands in for the operator. No expression can spell it.
const matchesFunction = "matches in Java"

// helperError is an error whose text holds nothing of the event.
type helperError struct{ error }

// The machine turns the panic of a failed type assertion into an error.
func functions() []expr.Option {
	return []expr.Option{
		expr.Function("isJSON", func(args ...any) (any, error) {
			return new(jsontext.Query).Run(jsontext.Bytes(args[0].(string)), nil) == nil, nil
		}, new(func(string) bool)),
		expr.Function("json", jsonField, new(func(string, string) any), new(func(string, *jsontext.Query) any)),
		expr.Function("field", field, new(func(string, string, int) any)),
		digest("md5", md5.New), digest("sha1", sha1.New), digest("sha256", sha256.New),
		expr.Function("crc32", func(args ...any) (any, error) {
			return int(crc32.ChecksumIEEE([]byte(args[0].(string)))), nil
		}, new(func(string) int)),
		expr.Function(matchesFunction, matches, new(func(string, *javaregex.Regexp) bool)),
	}
}

func digest(name string, algorithm func() hash.Hash) expr.Option {
	return expr.Function(name, func(args ...any) (any, error) {
		h := algorithm()
		h.Write([]byte(args[0].(string)))
		return hex.EncodeToString(h.Sum(nil)), nil
	}, new(func(string) string))
}

func matches(args ...any) (any, error) {
	if args[0] == nil {
		return false, nil
	}
	return find(args[1].(*javaregex.Regexp), args[0].(string))
}

func find(re *javaregex.Regexp, text string) (any, error) {
	m := re.Matcher()
	defer m.Release()
	found, err := m.Contains(jsontext.Bytes(text))
	if err != nil {
		return nil, helperError{err}
	}
	return found, nil
}

func field(args ...any) (any, error) {
	index := args[2].(int)
	for part := range strings.SplitSeq(args[0].(string), args[1].(string)) {
		if index == 0 {
			return part, nil
		}
		index--
	}
	return nil, nil
}

func queryOf(path jsontext.Path) *jsontext.Query {
	query := new(jsontext.Query)
	query.Add(path)
	return query
}

func jsonField(args ...any) (any, error) {
	query, compiled := args[1].(*jsontext.Query)
	if !compiled {
		path, err := jsontext.ParsePath(args[1].(string))
		if err != nil {
			return nil, err
		}
		query = queryOf(path)
	}
	var fields [1]jsontext.Field
	if err := query.Run(jsontext.Bytes(args[0].(string)), fields[:]); err != nil {
		return nil, helperError{err}
	}
	return valueOf(fields[0])
}

func valueOf(field jsontext.Field) (any, error) {
	switch {
	case len(field) == 0:
		return nil, nil
	case field.IsString() && bytes.IndexByte(field, '\\') < 0:
		return jsontext.View(field[1 : len(field)-1]), nil
	case field.IsString():
		return jsontext.View(field.AppendText(nil)), nil
	case field[0] == 't', field[0] == 'f':
		return field[0] == 't', nil
	case field[0] != '{' && field[0] != '[':
		return number(jsontext.View(field)), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(field))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return withNumbers(value), err
}

// number keeps a whole number whole, since a float would round a long id. One that is too
// large to calculate with keeps its digits.
func number(text string) any {
	if !strings.ContainsAny(text, ".eE") {
		if whole, err := strconv.Atoi(text); err == nil {
			return whole
		}
	} else if value, err := strconv.ParseFloat(text, 64); err == nil {
		return value
	}
	return json.Number(text)
}

func withNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return number(string(value))
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withNumbers(member)
		}
	}
	return value
}
