/* Where gpuprof's own files are. They are found from the executable, so the tree can be moved. */
#ifndef LOADER_HOME_H
#define LOADER_HOME_H

struct home {
	char *recorder; /* the library */
	char *plugins; /* a folder */
	char *system_config;
};

void home_find(struct home *home);
void home_free(struct home *home);

#endif
