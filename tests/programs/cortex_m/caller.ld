/* QEMU loads each section where it is linked, and all of this is RAM on its boards. */
SECTIONS {
    .text 0 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) }
    .got ALIGN(4096) : { data_base = .; *(.got.plt) *(.got) }
    .data : { *(.data*) }
    .bss : { *(.bss*) }
}
configuration_and_control = 0xe000ed14;
coprocessor_access = 0xe000ed88;
