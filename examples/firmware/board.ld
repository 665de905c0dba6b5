/* A small part on QEMU's mps2-an386, with some external flash. */
MEMORY {
    FLASH (rx) : ORIGIN = 0, LENGTH = 256K
    RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 32K
    EXTERNAL (r) : ORIGIN = 0x21000000, LENGTH = 1M
}

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* For -DINGOT_WEIGHTS_SECTION='".external"' */
    .external : { *(.external) } > EXTERNAL

    /* .fast_code is for -DINGOT_KERNEL_SECTION='".fast_code"', and is copied to RAM with the data. */
    .data : { data_start = .; *(.fast_code) *(.data*) data_end = .; } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    .bss : { zeros_start = .; *(.bss*) zeros_end = .; } > RAM
    end = .; /* where the C library starts its heap, if it needs one */
    stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
