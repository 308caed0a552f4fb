# Builds the example plugins against an installed gpuprof, found by pkg-config.
FLAGS = $(shell pkg-config --cflags gpuprof) $(CPPFLAGS) -shared -fPIC -fvisibility=hidden \
	-Wl,-z,defs $(LDFLAGS)
CFLAGS ?= -O2 -g -Wall
CXXFLAGS ?= -O2 -g -Wall
PLUGINS = procstat/procstat.so fileio/fileio.so fileio/fileio-probe.so flame/flame.so \
	roundtrip/roundtrip.so

all: $(PLUGINS)

%.so: %.c
	$(CC) -D_GNU_SOURCE $(CFLAGS) $(FLAGS) -o $@ $< $(SUPPORT)

roundtrip/roundtrip.so: SUPPORT = $(shell pkg-config --cflags --libs gpuprof-host)

%.so: %.cpp
	$(CXX) -std=c++20 $(CXXFLAGS) $(FLAGS) -o $@ $<

clean:
	rm -f $(PLUGINS)

.PHONY: all clean
