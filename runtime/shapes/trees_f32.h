/* The shape of an ensemble of decision trees, and the form of its nodes. */
#pragma once

/* Trees that are walked at once. A step takes two loads in turn, and this many hide their wait. */
enum { TREES_ABREAST = 8 };

/* Thresholds and keys are floats as unsigned integers in the same order, with 0 in the middle. A
 * NaN is just above infinity, and the thresholds from there up stand for leaves. */
#define TREE_ZERO 0x80000000U
#define TREE_NAN 0xff800001U

typedef enum { TREES_ADD, TREES_MINIMUM, TREES_MAXIMUM } TreesCombine;

typedef struct {
    int trees, columns, targets;
    int width;       /* of a leaf */
    int column_bits; /* the low ones of a node's link */
    int combine;
} TreesF32;
