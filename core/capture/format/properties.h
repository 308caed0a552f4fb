/* Devices' properties, as facts of the process that saw the device. */
#ifndef CAPTURE_FORMAT_PROPERTIES_H
#define CAPTURE_FORMAT_PROPERTIES_H

#include "capture/format/catalog.h"

/* A name that is empty or has a space in it is left out. */
void properties_add_fact(byte_vec *facts, const char *device_key, const char *name, uint64_t value);
/* Gives the catalog's devices on that host the properties in a process's facts. */
void properties_read_facts(struct catalog *catalog, const char *host, const byte_vec *facts);

#endif
