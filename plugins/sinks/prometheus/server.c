/* Answers GET /metrics through libmicrohttpd. */
#include "server.h"

#include "host/memory.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"
#define MOST_CONNECTIONS 32U
#define IDLE_LIMIT_S 30U

struct server {
	struct MHD_Daemon *daemon;
	pthread_mutex_t lock;
	char *text;
};

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status,
				 const char *text)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");

	const enum MHD_Result result = MHD_queue_response(connection, status, response);

	MHD_destroy_response(response);
	return result;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library's signature */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **request)
/* NOLINTEND(readability-non-const-parameter) */
{
	struct server *server = context;

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n");
	if (strcmp(url, "/metrics") != 0)
		return send_text(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
	pthread_mutex_lock(&server->lock);

	const enum MHD_Result result = send_text(connection, MHD_HTTP_OK, server->text);

	pthread_mutex_unlock(&server->lock);
	return result;
}

/* Of PORT, ADDRESS:PORT or [ADDRESS]:PORT. NULL if it is none of those. It looks no name up. */
static struct addrinfo *parse_address(const char *text)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
				       .ai_socktype = SOCK_STREAM};
	const char *colon = strrchr(text, ':'), *port = colon ? colon + 1 : text;
	const bool bracketed = colon && *text == '[' && colon[-1] == ']';
	char *host =
		xstrndup(text + bracketed, colon ? (size_t)(colon - text - 2L * bracketed) : 0);
	const bool local = !*host || strcmp(host, "localhost") == 0;
	const unsigned long number = strtoul(port, NULL, 10);
	struct addrinfo *address = NULL;

	if (port[strspn(port, "0123456789")] || !number || number > UINT16_MAX ||
	    getaddrinfo(local ? LOOPBACK : host, port, &hints, &address) != 0)
		address = NULL;
	free(host);
	return address;
}

/* The library could do this too, but would not say why it failed. Returns it or -errno. */
static int open_socket(const struct addrinfo *address)
{
	const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(const int){1}, sizeof(int)) == 0 &&
	    bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
		return fd;

	const int error = errno;

	close(fd);
	return -error;
}

/* NULL after host->fail. */
static struct addrinfo *chosen_address(const struct gpuprof_host *host)
{
	const char *text = host->text(host, "listen");
	struct addrinfo *address = parse_address(text);

	if (!address)
		host->fail(host, EINVAL,
			   "%s: '%s' is not a port or a numeric address with one, such as 9464, "
			   "0.0.0.0:9464 or [::1]:9464",
			   host->origin(host, "listen"), text);
	return address;
}

int server_check(const struct gpuprof_host *host)
{
	struct addrinfo *address = chosen_address(host);

	if (!address)
		return -EINVAL;
	freeaddrinfo(address);
	return 0;
}

int server_start(const struct gpuprof_host *host, struct server **made)
{
	const char *text = host->text(host, "listen"), *origin = host->origin(host, "listen");
	struct addrinfo *address = chosen_address(host);

	if (!address)
		return -EINVAL;

	const int fd = open_socket(address);

	freeaddrinfo(address);
	if (fd < 0)
		return host->fail(host, -fd, "%s: cannot listen on %s: %s", origin, text,
				  strerror(-fd));

	struct server *server = xcalloc(1, sizeof(*server));

	*server = (struct server){.lock = PTHREAD_MUTEX_INITIALIZER, .text = xstrdup("")};
	server->daemon = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, answer, server,
		MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_LIMIT_S, MHD_OPTION_END);
	if (!server->daemon) {
		server_stop(server);
		return host->fail(host, EIO, "libmicrohttpd could not start a server on %s", text);
	}
	*made = server;
	return 0;
}

void server_publish(struct server *server, const char *text)
{
	pthread_mutex_lock(&server->lock);
	free(server->text);
	server->text = xstrdup(text);
	pthread_mutex_unlock(&server->lock);
}

void server_stop(struct server *server)
{
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	free(server->text);
	free(server);
}
