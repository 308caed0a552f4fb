/* Finds old cards on the PCI bus, and maps their registers. */
#include "board.h"

#include "bus.h"
#include "registers.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pciaccess.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define REGISTERS_SIZE (16U << 20)
#define PCI_COMMAND 4
#define PCI_COMMAND_MEMORY 2U
#define DEVICES "/sys/bus/pci/devices"

/* Any display class: cards without outputs are 3D controllers. */
static const struct pci_id_match nvidia_boards = {
	0x10DE, PCI_MATCH_ANY, PCI_MATCH_ANY, PCI_MATCH_ANY, 0x030000, 0xFF0000, 0,
};

/* Steps to the next card, or returns false. */
static bool next_board(struct pci_device_iterator *boards, struct board *board)
{
	const struct pci_device *device = board->device = pci_device_next(boards);

	if (device)
		snprintf(board->address, sizeof(board->address), "%04x:%02x:%02x.%u",
			 device->domain, device->bus, device->dev, device->func);
	return device;
}

static const char *driver_name(const struct board *board, char target[PATH_MAX])
{
	char path[128];

	snprintf(path, sizeof(path), DEVICES "/%s/driver", board->address);

	const ssize_t length = readlink(path, target, PATH_MAX - 1);

	if (length <= 0)
		return "(unknown)";
	target[length] = '\0';
	return basename(target);
}

int boards_list(const struct gpuprof_host *host, const struct gpuprof_survey *survey)
{
	const int error = pci_system_init();
	struct board board = {0};

	if (error == ENOENT)
		return 0;
	if (error)
		return host->fail(host, error, "cannot read the PCI bus: %s", strerror(error));

	struct pci_device_iterator *boards = pci_id_match_iterator_create(&nvidia_boards);

	while (next_board(boards, &board)) {
		const char *name = pci_device_get_device_name(board.device);
		const bool bound = pci_device_has_kernel_driver(board.device);
		char selector[64], details[128], driver[PATH_MAX];

		snprintf(selector, sizeof(selector), "pcounter = %s", board.address);
		snprintf(details, sizeof(details), "PCI id 10de:%04x, %s%.40s%s",
			 board.device->device_id, bound ? "bound to " : "no driver",
			 bound ? driver_name(&board, driver) : "",
			 bound ? ", so not for pcounter" : "");
		survey->device(survey, selector, name ? name : "NVIDIA card", details);
	}
	pci_iterator_destroy(boards);
	pci_system_cleanup();
	return 0;
}

/* lspci leaves out a domain of 0, and nvidia-smi pads it to eight digits. */
static bool same_address(const char *typed, const char *address)
{
	const char *bus = strchr(address, ':') + 1;

	if (strchr(typed, ':') == strrchr(typed, ':'))
		return strncmp(address, "0000:", 5) == 0 && strcasecmp(typed, bus) == 0;
	return strcasecmp(typed + strspn(typed, "0"), address + strspn(address, "0")) == 0;
}

static int find(struct board *board, const char *address)
{
	struct pci_device_iterator *boards = pci_id_match_iterator_create(&nvidia_boards);

	while (next_board(boards, board) && !same_address(address, board->address))
		continue;
	pci_iterator_destroy(boards);
	if (board->device)
		return 0;
	return board->host->fail(board->host, ENODEV,
				 "there is no NVIDIA card at '%s'; `gpuprof list devices` shows "
				 "their PCI addresses, which look like 0000:01:00.0",
				 address);
}

static int refuse_driver(const struct board *board)
{
	char driver[PATH_MAX];

	if (!pci_device_has_kernel_driver(board->device))
		return 0;
	return board->host->fail(
		board->host, EBUSY,
		"%s is bound to the driver %s, and using its registers could crash "
		"that driver; pcounter is only for a card with no kernel driver",
		board->address, driver_name(board, driver));
}

static int refuse_lockdown(const struct board *board)
{
	FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	char line[128] = "", level[32] = "none";

	if (!file)
		return 0;
	if (fgets(line, sizeof(line), file) && strchr(line, '['))
		sscanf(strchr(line, '['), "[%31[^]]", level);
	fclose(file);
	if (strcmp(level, "none") == 0)
		return 0;
	return board->host->fail(
		board->host, EPERM,
		"kernel lockdown (%s) keeps even root from mapping %s; boot without "
		"it, which often means without Secure Boot",
		level, board->address);
}

static int cannot_map(const struct board *board, uint32_t bar, int error)
{
	const char *remedy = "";

	if (error == EACCES)
		remedy = "; only root may, so use sudo";
	else if (error == EPERM)
		remedy = "; kernel lockdown or a security policy forbids it, even to root";
	else if (error == EINVAL)
		remedy = "; the kernel may hold it, as for a boot console";
	return board->host->fail(board->host, error, "cannot map BAR%u of %s: %s%s%s", bar,
				 board->address, strerror(error), remedy,
				 bar ? " (--no-bar1 does without it)" : "");
}

static int open_registers_file(struct board *board)
{
	char path[128];

	snprintf(path, sizeof(path), DEVICES "/%s/resource0", board->address);
	board->lock = open(path, O_RDWR | O_CLOEXEC);
	return board->lock < 0 ? cannot_map(board, 0, errno) : 0;
}

/* Enabling the card ourselves would be a write to a chipset that we cannot yet know. */
static int refuse_disabled(const struct board *board)
{
	uint16_t command = 0;
	int error = pci_device_probe(board->device);

	if (!error)
		error = pci_device_cfg_read_u16(board->device, &command, PCI_COMMAND);
	if (error)
		return board->host->fail(board->host, error,
					 "cannot read the PCI configuration of %s: %s",
					 board->address, strerror(error));
	if (!(command & PCI_COMMAND_MEMORY))
		return board->host->fail(board->host, ENXIO,
					 "%s is disabled; as root: echo 1 > " DEVICES "/%s/enable",
					 board->address, board->address);
	return 0;
}

static int vet(struct board *board, const struct gpuprof_host *host, const char *address)
{
	const int error = pci_system_init();
	int status = 0;

	*board = (struct board){.host = host, .lock = -1};
	if (error)
		return host->fail(host, error, "cannot read the PCI bus: %s", strerror(error));
	status = find(board, address);
	status = status ? status : refuse_driver(board);
	status = status ? status : refuse_lockdown(board);
	status = status ? status : open_registers_file(board);
	return status ? status : refuse_disabled(board);
}

static int map(const struct board *board, uint32_t bar, size_t size, void **mapping)
{
	const struct pci_mem_region *region = &board->device->regions[bar];

	if (region->is_IO || region->size < size)
		return board->host->fail(board->host, ENXIO,
					 "BAR%u of %s is missing or too small for NV40 to GT21x%s",
					 bar, board->address,
					 bar ? " (--no-bar1 does without it)" : "");

	const int error = pci_device_map_range(board->device, region->base_addr, size,
					       PCI_DEV_MAP_FLAG_WRITABLE, mapping);

	return error ? cannot_map(board, bar, error) : 0;
}

static int identify(struct board *board)
{
	const struct gpuprof_host *host = board->host;
	const uint32_t boot = bus_read(board->registers, PMC_BOOT_0);
	const uint32_t id = boot >> 20 & 0x1FF;

	if (boot == UINT32_MAX)
		return host->fail(host, EIO, "%s does not answer; it may be powered down",
				  board->address);
	if (bus_read(board->registers, PMC_ENDIAN) == 0x01000001)
		return host->fail(host, ENOTSUP,
				  "%s is in big-endian mode, which pcounter does not support",
				  board->address);
	board->chipset = chipset_by_id(id);
	if (!board->chipset)
		return host->fail(host, ENOTSUP,
				  "%s has chipset 0x%02x, and pcounter knows only the counter "
				  "units of NV40 to GT21x; nothing was written",
				  board->address, id);
	return 0;
}

int board_open(struct board *board, const struct gpuprof_host *host, const char *address)
{
	int status = vet(board, host, address);

	status = status ? status : map(board, 0, REGISTERS_SIZE, &board->registers);
	status = status ? status : identify(board);
	if (status)
		board_close(board);
	return status;
}

int board_lock(struct board *board)
{
	if (flock(board->lock, LOCK_EX | LOCK_NB) == 0)
		return 0;
	return board->host->fail(
		board->host, errno, "cannot have %s to ourselves: %s", board->address,
		errno == EWOULDBLOCK ? "another gpuprof is using its counters" : strerror(errno));
}

int board_map_memory(struct board *board)
{
	return map(board, 1, (size_t)getpagesize(), &board->memory);
}

void board_close(struct board *board)
{
	if (board->memory)
		pci_device_unmap_range(board->device, board->memory, (size_t)getpagesize());
	if (board->registers)
		pci_device_unmap_range(board->device, board->registers, REGISTERS_SIZE);
	if (board->lock >= 0)
		close(board->lock);
	pci_system_cleanup();
}
