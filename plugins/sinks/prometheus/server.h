/* Serves the latest metrics over HTTP, from a thread of its own. */
#ifndef PROMETHEUS_SERVER_H
#define PROMETHEUS_SERVER_H

#include <gpuprof/plugin.h>

struct server;

/* Checks the option `listen`, which is set, without listening. Returns as below. */
int server_check(const struct gpuprof_host *host);
/* Listens where the option `listen` says. Returns 0, or -errno after host->fail. */
int server_start(const struct gpuprof_host *host, struct server **server);
void server_publish(struct server *server, const char *text);
void server_stop(struct server *server);

#endif
