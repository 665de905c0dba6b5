# Short names for the usual jobs. CMakeLists.txt is the build.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
BUILD = cmake --build
# Ninja spends less on each file than make. A folder that exists keeps its generator.
CONFIGURE_TESTS = CMAKE_GENERATOR=Ninja cmake -S . --log-level=WARNING -DINGOT_WERROR=ON
PYTEST = .venv/bin/python -m pytest -q -n $(JOBS) --dist worksteal
C_FILES = $(shell find $(wildcard include src runtime tests examples bench) -name '*.[ch]' -o -name '*.cpp')

# A sanitizer's own exit status is 1, which a test could take for an expected failure.
SANITIZED = INGOT=build-sanitize/ingot ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99 \
            CFLAGS='-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all'

# Where a sanitizer has most to find: damaged input, and tight memory plans.
SANITIZED_FIRST = tests/import/test_bad_input.py \
                  tests/import/onnx/test_onnx_damage.py \
                  tests/import/tflite/test_tflite_refusals.py \
                  tests/import/relay/test_relay_text.py \
                  tests/import/script/test_script_bad_input.py \
                  tests/pass/train/test_checkpoints.py \
                  tests/host/test_tensor_files.py \
                  tests/import/test_corner_cases.py \
                  tests/plan/test_memory.py

# These run side by side, since only one of them can use several cores.
LONG_LINTERS = scripts/lint-rtl '.venv/bin/mypy python runtime/script bench examples' \
               'scripts/tidy $(JOBS)'

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo deb wheel test test-quick test-full test-sanitized lint format bench clean tools strict sanitized

all:
	@scripts/setup build
	@cmake -S . -B build --log-level=WARNING
	@$(BUILD) build --parallel $(JOBS)

demo: all
	@$(BUILD) build --target digits_demo
	@build/digits_demo examples/digits/int8/input_0.npy

deb: all
	@scripts/setup deb
	@cpack --config build/CPackConfig.cmake -B build

wheel:
	@scripts/cross manylinux

test: lint sanitized
	ctest --test-dir build --output-on-failure
	ctest --test-dir build-sanitize --output-on-failure
	$(PYTEST)
	$(SANITIZED) INGOT_TEST_SAMPLE=1 $(PYTEST) $(SANITIZED_FIRST)

test-quick: strict
	ctest --test-dir build --output-on-failure
	$(PYTEST) tests/cli/test_commands.py tests/import/test_bad_input.py tests/project/test_repository.py

test-full: test
	@scripts/setup full
	$(PYTEST) -m slow
	$(SANITIZED) INGOT_TEST_SAMPLE=1 $(PYTEST) $(addprefix --ignore=,$(SANITIZED_FIRST))

test-sanitized: sanitized
	@scripts/setup full
	$(SANITIZED) $(PYTEST) -m ''

lint: strict
	@clang-format --dry-run --Werror $(C_FILES)
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/biome/node_modules/.bin/biome ci --error-on-warnings
	printf '%s\0' $(LONG_LINTERS) | xargs -0 -n 1 -P $(JOBS) sh -c

format: tools
	@clang-format -i $(C_FILES)
	.venv/bin/ruff format
	.venv/biome/node_modules/.bin/biome format --write

bench: all
	@scripts/setup bench
	.venv/bin/python bench/run.py
	.venv/bin/python bench/sizes.py
	.venv/bin/python bench/dispatch.py
	.venv/bin/python bench/language.py
	.venv/bin/python bench/language.py --threads 2
	.venv/bin/python bench/divergence.py
	PYTHONPATH=tests/support .venv/bin/python bench/webassembly.py
	PYTHONPATH=python .venv/bin/python bench/generation.py
	PYTHONPATH=python .venv/bin/python bench/python_call.py

clean:
	rm -rf build build-sanitize build-cross

tools:
	@scripts/setup test

strict: tools
	@$(CONFIGURE_TESTS) -B build
	@$(BUILD) build --parallel $(JOBS) --target all checks

sanitized: tools
	@$(CONFIGURE_TESTS) -B build-sanitize -DINGOT_SANITIZE=ON
	@$(BUILD) build-sanitize --parallel $(JOBS) --target all checks
