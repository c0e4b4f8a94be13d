/* SPDX-License-Identifier: GPL-2.0-only */
/* QEMU's "edu" device, as a source of real interrupts with a threaded handler. */
#ifndef STANDIN_EDU_H
#define STANDIN_EDU_H

#include <linux/completion.h>
#include <linux/interrupt.h>
#include <linux/pci.h>

#define EDU_VENDOR 0x1234
#define EDU_DEVICE 0x11e8
#define EDU_RAISE 0x60
#define EDU_ACKNOWLEDGE 0x64

struct edu {
	struct pci_dev *pci;
	void __iomem *registers;
	struct completion handled;
};

static irqreturn_t edu_acknowledge(int irq, void *data)
{
	struct edu *edu = data;

	writel(1, edu->registers + EDU_ACKNOWLEDGE);
	return IRQ_WAKE_THREAD;
}

static irqreturn_t edu_complete(int irq, void *data)
{
	struct edu *edu = data;

	complete(&edu->handled);
	return IRQ_HANDLED;
}

/* Causes exactly one interrupt. */
static void edu_interrupt(struct edu *edu)
{
	writel(1, edu->registers + EDU_RAISE);
	wait_for_completion(&edu->handled);
}

/* The interrupt and its thread are named after the module. */
static int edu_probe(struct edu *edu, struct pci_dev *pci)
{
	int err = pcim_enable_device(pci);

	if (err)
		return err;
	edu->pci = pci;
	edu->registers = pcim_iomap(pci, 0, 0);
	init_completion(&edu->handled);
	pci_set_master(pci);
	if (!edu->registers || pci_alloc_irq_vectors(pci, 1, 1, PCI_IRQ_MSI) != 1)
		return -ENODEV;
	return devm_request_threaded_irq(&pci->dev, pci_irq_vector(pci, 0), edu_acknowledge,
					 edu_complete, 0, KBUILD_MODNAME, edu);
}

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(EDU_VENDOR, EDU_DEVICE) }, {} };

#endif
