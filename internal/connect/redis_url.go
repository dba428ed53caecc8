package connect

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// parseRedisURL reads redis[s][+sentinel|+cluster]://[USER:PASSWORD@]HOST[:PORT][/DB][?OPTIONS].
// go-redis's own three parsers would let a URL turn on retries and reads from replicas.
func parseRedisURL(text string) (options *redis.UniversalOptions, secure bool, err error) {
	invalid := errURL("--redis", "redis://USER:PASSWORD@HOST:6379/0")
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || passwordSpills(text) {
		return nil, false, invalid
	}
	query, queryErr := url.ParseQuery(address.RawQuery)
	database, databaseErr := strconv.ParseUint(cmp.Or(strings.Trim(address.Path, "/"), "0"), 10, 16)
	transport, topology, _ := strings.Cut(address.Scheme, "+")
	if queryErr != nil || databaseErr != nil || transport != "redis" && transport != "rediss" {
		return nil, false, invalid
	}
	port := "6379"
	if topology == "sentinel" {
		port = "26379"
	}
	options = &redis.UniversalOptions{
		Addrs:    []string{net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))},
		Username: address.User.Username(),
		DB:       int(database),
	}
	options.Password, _ = address.User.Password()
	return options, transport == "rediss", setTopology(options, topology, query)
}

func setTopology(options *redis.UniversalOptions, topology string, query url.Values) error {
	take := func(name string) []string {
		defer query.Del(name)
		return query[name]
	}
	switch topology {
	case "":
	case "cluster":
		options.IsClusterMode = true
		options.Addrs = append(options.Addrs, take("addr")...)
		if options.DB != 0 {
			return errors.New("--redis names a database, but a cluster has only database 0")
		}
	case "sentinel":
		options.Addrs = append(options.Addrs, take("addr")...)
		options.MasterName = cmp.Or(take("master_name")...)
		options.SentinelUsername = cmp.Or(take("sentinel_username")...)
		options.SentinelPassword = cmp.Or(take("sentinel_password")...)
		if options.MasterName == "" {
			return errors.New("--redis must name the master: redis+sentinel://HOST:26379?master_name=NAME")
		}
	default:
		return errors.New("--redis must start with redis://, redis+sentinel:// or redis+cluster://, or the same with rediss")
	}
	if len(query) > 0 {
		return errors.New("--redis has an unknown option: redis+cluster:// takes addr, " +
			"and redis+sentinel:// takes addr, master_name, sentinel_username and sentinel_password")
	}
	return nil
}
