/* Preloaded, it leaves a program's last frame on the X server's screen after the program's end. */
#include <gpuprof/plugin.h>
#include <stdint.h>

/* As much of libxcb as it needs. */
#define RETAIN_PERMANENT 1
unsigned int xcb_set_close_down_mode(void *connection, uint8_t mode);
unsigned int xcb_get_input_focus(void *connection);
void *xcb_wait_for_reply(void *connection, unsigned int request, void *error);
GPUPROF_EXPORT unsigned int xcb_destroy_window(void *connection, uint32_t window);

unsigned int xcb_destroy_window(void *connection, uint32_t window)
{
	const unsigned int request = xcb_set_close_down_mode(connection, RETAIN_PERMANENT);

	/* The reply comes once the server has drawn everything. */
	xcb_wait_for_reply(connection, xcb_get_input_focus(connection), (void *)0);
	return request;
}
