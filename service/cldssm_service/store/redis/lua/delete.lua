-- KEYS: all of one stream's, from its head to its incidents. Gives the stream's id and its incidents.
local found = {redis.call('HGET', KEYS[1], 'id'), redis.call('LRANGE', KEYS[#KEYS], 0, -1)}
redis.call('DEL', unpack(KEYS))
return found
