/* Code is not loaded from a place where any user could have put it. */
#ifndef LOADER_TRUST_H
#define LOADER_TRUST_H

/*
 * For a plugin or a folder of them, with links followed: the file or folder through which anyone
 * could replace it, which the caller frees, or NULL.
 */
char *trust_open_to_all(const char *path);

#endif
