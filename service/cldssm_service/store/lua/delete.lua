#!lua flags=allow-oom
-- KEYS: all of one stream's, its head first. Gives the stream's id.
local id = redis.call('HGET', KEYS[1], 'id')
redis.call('DEL', unpack(KEYS))
return id
