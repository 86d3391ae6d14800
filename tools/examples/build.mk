# SPDX-License-Identifier: GPL-2.0
#
# "make examples" builds the programs that use regions, as an outside user would.

MPICC		?= mpicc
EXAMPLE_FLAGS	= -Wall -Wextra $(if $(WERROR),-Werror) -D_GNU_SOURCE -I$(O)/include $(CPPFLAGS) \
		  $(CFLAGS) $(LDFLAGS) -o $@ $< -L$(O) -lsmtstat -Wl,-rpath,'$$ORIGIN/..'
EXAMPLES	:= $(addprefix $(O)/examples/,openmp mpi scopes)

.PHONY: examples

examples: $(EXAMPLES)

$(EXAMPLES): tools/examples/stencil.h $(O)/libsmtstat.so $(LIB_HEADERS)

$(O)/examples/openmp: tools/examples/openmp.c
	@mkdir -p $(@D)
	$(CC) -fopenmp $(EXAMPLE_FLAGS)

$(O)/examples/mpi: tools/examples/mpi.c
	@$(call need,command -v $(MPICC),libopenmpi-dev)
	@mkdir -p $(@D)
	$(MPICC) -fopenmp $(EXAMPLE_FLAGS)

$(O)/examples/scopes: tools/examples/scopes.cpp
	@$(call need,command -v $(firstword $(CXX)),g++)
	@mkdir -p $(@D)
	$(CXX) -pthread $(EXAMPLE_FLAGS)
