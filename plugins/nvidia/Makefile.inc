include plugins/nvidia/pcounter/Makefile.inc
