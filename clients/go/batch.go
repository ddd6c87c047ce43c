package isokex

import (
	"context"

	"google.golang.org/protobuf/proto"

	"isokex.invalid/isokex/isokexpb"
)

// MaxBatch is the most keys that NewKeys, GetKeys, TakeKeys and ReleaseKeys take. Each is one request,
// which succeeds whole, or fails and changes nothing. If one id is at fault, Error.Position says which.
const MaxBatch = 128

// NewKeys makes count keys, each as NewKey would.
func (c *Client) NewKeys(ctx context.Context, peer string, count int, options KeyOptions) ([]*Key, error) {
	each, err := options.request(peer)
	if err == nil {
		err = checkBatchSize(count)
	}
	if err != nil {
		return nil, err
	}
	request := &isokexpb.NewKeys{Each: each, Count: uint32(count)}
	response, err := c.Call(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeysNew{KeysNew: request}})
	if err != nil {
		return nil, err
	}
	return parseBatch(response.GetKeys(), count, func(_ int, key *isokexpb.Key) (*Key, error) {
		return options.parse(key)
	})
}

// GetKeys fetches the keys with these ids, in their order. A server must check each as for GetKey.
func (c *Client) GetKeys(ctx context.Context, ids [][]byte, service string) ([]*Key, error) {
	pick := &isokexpb.PickKeys{Ids: ids, Service: service}
	return c.fetchKeys(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeysGet{KeysGet: pick}}, ids)
}

// TakeKeys is a GetKeys that also erases this host's copies, as TakeKey does.
func (c *Client) TakeKeys(ctx context.Context, ids [][]byte, service string) ([]*Key, error) {
	pick := &isokexpb.PickKeys{Ids: ids, Service: service}
	return c.fetchKeys(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeysTake{KeysTake: pick}}, ids)
}

func (c *Client) fetchKeys(ctx context.Context, request *isokexpb.Request, ids [][]byte) ([]*Key, error) {
	if err := checkBatchSize(len(ids)); err != nil {
		return nil, err
	}
	response, err := c.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return parseBatch(response.GetKeys(), len(ids), func(index int, key *isokexpb.Key) (*Key, error) {
		return parseFetchedKey(key, ids[index])
	})
}

// ReleaseKeys has both daemons erase the keys with these ids.
func (c *Client) ReleaseKeys(ctx context.Context, ids [][]byte, service string) error {
	if err := checkBatchSize(len(ids)); err != nil {
		return err
	}
	pick := &isokexpb.PickKeys{Ids: ids, Service: service}
	return c.release(ctx, &isokexpb.Request{Body: &isokexpb.Request_KeysRelease{KeysRelease: pick}})
}

func checkBatchSize(count int) error {
	code := ErrInvalid
	if count > MaxBatch {
		code = ErrLimit
	} else if count >= 1 {
		return nil
	}
	return errorf(code, "a batch has 1 to %d keys, not %d", MaxBatch, count)
}

// parseBatch puts together the message of each of count keys, and passes it to parse with its index.
func parseBatch(batch *isokexpb.Keys, count int, parse func(int, *isokexpb.Key) (*Key, error)) ([]*Key, error) {
	keys := make([]*Key, 0, count)
	for _, run := range batch.GetRuns() {
		if run.Common == nil || len(run.Keys) != len(run.Ids) || len(keys)+len(run.Ids) > count {
			return nil, malformed("batch")
		}
		for i, id := range run.Ids {
			if len(id) != keyIDSize {
				return nil, malformed("batch")
			}
			message := proto.Clone(run.Common).(*isokexpb.Key)
			message.Id, message.Key = id, run.Keys[i]
			key, err := parse(len(keys), message)
			if err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	if len(keys) != count {
		return nil, malformed("batch")
	}
	return keys, nil
}
