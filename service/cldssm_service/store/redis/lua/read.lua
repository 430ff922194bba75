-- For each stream, KEYS: head, log. ARGV: the known id and revision, and the first log entry wanted (-1 for none).
local function read(head, log, id, revision, first)
    local found = redis.call('HMGET', head, 'id', 'revision')
    if not found[1] then return {} end
    local record = (found[1] == id and found[2] == revision) and '' or redis.call('HGET', head, 'record')
    local entries = first == '-1' and {} or redis.call('LRANGE', log, first, -1)
    return {found[1], found[2], redis.call('LLEN', log), record, entries}
end

local readings = {}
for n = 1, #KEYS / 2 do readings[n] = read(KEYS[2 * n - 1], KEYS[2 * n], unpack(ARGV, 3 * n - 2, 3 * n)) end
return readings
