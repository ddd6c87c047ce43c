package isokex

import (
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"

	"isokex.invalid/isokex/isokexpb"
)

// encodeRequest returns the frame that sends the request under this id. It refuses bad text and
// long requests, for which the daemon would close the connection and so fail every other call.
func encodeRequest(request *isokexpb.Request, id uint64, maxBody int) ([]byte, error) {
	numbered := &isokexpb.Request{Id: id, Body: request.GetBody()}
	if err := protorange.Range(numbered.ProtoReflect(), checkText); err != nil {
		return nil, err
	}
	body, err := proto.Marshal(numbered)
	if err != nil {
		return nil, errorf(ErrInvalid, "cannot encode the request: %w", err)
	}
	if len(body) > maxBody {
		return nil, errorf(ErrLimit, "the request has %d bytes, and the daemon takes at most %d", len(body), maxBody)
	}
	return frameOf(body), nil
}

func checkText(field protopath.Values) error {
	text, _ := field.Index(-1).Value.Interface().(string)
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errorf(ErrInvalid, "%v must be UTF-8 without NUL", field.Path)
	}
	return nil
}

// checkOptions refuses values that would change their meaning in the API's unsigned fields.
func checkOptions(keyLength int, durations ...time.Duration) error {
	if keyLength != 0 && !isKeyLength(keyLength) {
		return errorf(ErrInvalid, "a key has %d to %d bytes, not %d", minKeyLength, maxKeyLength, keyLength)
	}
	for _, duration := range durations {
		if duration < 0 {
			return errorf(ErrInvalid, "the duration %v is negative", duration)
		}
	}
	return nil
}

// milliseconds rounds up, since 0 would ask for the default.
func milliseconds(duration time.Duration) uint64 {
	const unit = uint64(time.Millisecond)
	return (uint64(duration) + unit - 1) / unit
}

func milliseconds32(duration time.Duration) uint32 {
	if count := milliseconds(duration); count < math.MaxUint32 {
		return uint32(count)
	}
	return math.MaxUint32
}
