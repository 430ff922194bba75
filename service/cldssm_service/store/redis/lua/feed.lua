-- KEYS: the feed, the announced incidents, the last position. ARGV: pairs of a verb and an incident.
local feed, announced, last = unpack(KEYS)
local clock = redis.call('TIME')
local position = math.max(tonumber(redis.call('GET', last) or 0), clock[1] * 1000000 + clock[2])

for at = 1, #ARGV, 2 do
    local verb, incident = ARGV[at], ARGV[at + 1]
    position = position + 1
    if verb == 'announce' then
        redis.call('ZADD', announced, position, incident)
    else
        if verb == 'publish' then redis.call('ZADD', feed, 'NX', position, incident) else redis.call('ZREM', feed, incident) end
        redis.call('ZREM', announced, incident)
    end
end
redis.call('SET', last, position)
