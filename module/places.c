// SPDX-License-Identifier: GPL-2.0-only
/*
 * Mappings are read under RCU alone, since stacks matter most when mmap_lock is contended. A
 * mapping is marked as detached before its file is let go. So whatever was read from that file
 * before the mark is found missing was sound, and an inode that it led to lasts as long as RCU.
 */
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "origins.h"
#include "places.h"

/* Looking a file up again shows that it is still in use. */
#define SPACE_LIFETIME HZ
#define OFFSET_SPAN BIT_ULL(KT_WORD_ORIGIN_SHIFT)

static_assert(KSYM_SYMBOL_LEN >= KT_ORIGIN_NAME_BYTES);

/* Modules take over each other's addresses. */
static atomic_t module_changes;

static int on_module_change(struct notifier_block *notifier, unsigned long state, void *module)
{
	atomic_inc(&module_changes);
	kt_origins_end_era();
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = on_module_change };

int kt_places_init(void)
{
	return register_module_notifier(&module_notifier);
}

void kt_places_exit(void)
{
	unregister_module_notifier(&module_notifier);
}

static const char *kernel_name(char *buffer, unsigned long address)
{
	sprint_symbol(buffer, address);
	/* For want of a symbol, that gives the address. */
	if (!strchr(buffer, '+'))
		return "";
	/* These replace each other without a word to us. */
	return strstr(buffer, " [bpf]") || strstarts(buffer, "bpf_prog_") ? "bpf_prog" : buffer;
}

u64 kt_kernel_word(struct kt_places *places, unsigned long address)
{
	struct kt_origin origin = kt_kernel_origin(
		address, address >= MODULES_VADDR ? atomic_read(&module_changes) : 0);
	const struct kt_origin_entry *entry =
		kt_origin_find(&origin) ?:
					  kt_origin_add(&origin, kernel_name(places->name, address));

	return KT_WORD(KT_WORD_KERNEL, entry ? entry->id : 0, 0);
}

#ifdef CONFIG_PER_VMA_LOCK
static bool still_maps(const struct vm_area_struct *vma, const struct file *file)
{
	/* The mark is read last. Pairs with the barriers of the final fput(). */
	smp_rmb();
	return kt_vma_is_in(vma, current->mm) && READ_ONCE(vma->vm_file) == file;
}

static bool begin_reading_mappings(void)
{
	return true;
}

static void end_reading_mappings(void)
{
}

/* A number or a seqcount, by the kernel's release. Either changes when a writer unlocks. */
static u32 version_of(const struct mm_struct *mm)
{
	return READ_ONCE(*(const u32 *)&mm->mm_lock_seq);
}
#else
static bool still_maps(const struct vm_area_struct *vma, const struct file *file)
{
	return true;
}

/*
 * Only the lock keeps mappings in memory here. With one CPU no writer can begin meanwhile.
 * A real-time kernel's lock cannot be tried with interrupts off.
 */
static bool begin_reading_mappings(void)
{
	struct rw_semaphore *lock = &current->mm->mmap_lock;

	if (!IS_ENABLED(CONFIG_SMP))
		return !rwsem_is_locked(lock);
	return !IS_ENABLED(CONFIG_PREEMPT_RT) && down_read_trylock(lock);
}

static void end_reading_mappings(void)
{
	if (IS_ENABLED(CONFIG_SMP))
		up_read(&current->mm->mmap_lock);
}

static u32 version_of(const struct mm_struct *mm)
{
	static DEFINE_PER_CPU(u32, never_the_same);

	return raw_cpu_inc_return(never_the_same);
}
#endif

/* A rename meanwhile can spoil the path, but readers check what they find there. */
static const char *path_of(const struct file *file, char *buffer)
{
	char *end = buffer + KT_ORIGIN_NAME_BYTES - 1, *path = end;
	struct dentry *dentry, *parent;
	struct qstr name;

	*end = '\0';
	if (get_kernel_nofault(dentry, &file->f_path.dentry))
		return path;
	while (!get_kernel_nofault(parent, &dentry->d_parent) &&
	       !copy_from_kernel_nofault(&name, &dentry->d_name, sizeof(name))) {
		if (parent == dentry && path < end)
			return path;
		if (name.len >= path - buffer ||
		    copy_from_kernel_nofault(path - name.len, name.name, name.len))
			break;
		path -= name.len;
		/* A memfd is in no folder. */
		if (parent == dentry)
			return path;
		*--path = '/';
		dentry = parent;
	}
	return path + (*path == '/');
}

static struct kt_file_identity identify_file(const struct inode *inode)
{
	struct timespec64 modified = inode_get_mtime(inode), changed = inode_get_ctime(inode);

	return (struct kt_file_identity){
		.inode = inode->i_ino,
		.bytes = i_size_read(inode),
		.modified_ns = (u64)modified.tv_sec * NSEC_PER_SEC + modified.tv_nsec,
		.changed_ns = (u64)changed.tv_sec * NSEC_PER_SEC + changed.tv_nsec,
		.device = new_encode_dev(inode->i_sb->s_dev),
	};
}

/* If the lock is busy, a later stack tries again. A file that is open to write could not be run. */
static void hold_file(struct kt_places *places, struct kt_origin_entry *entry,
		      const struct vm_area_struct *vma, struct file *file)
{
	struct rw_semaphore *lock = &current->mm->mmap_lock;

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	if (!down_read_trylock(lock)) {
		places->space->id = 0;
		return;
	}
	if (still_maps(vma, file) && !(file->f_mode & FMODE_WRITE))
		kt_origin_hold(entry, get_file(file));
	up_read(lock);
}

static struct kt_origin_entry *file_entry(struct kt_places *places, struct kt_origin *origin,
					  const struct vm_area_struct *vma)
{
	struct file *file = READ_ONCE(vma->vm_file);
	struct kt_origin_entry *entry;
	struct inode *inode;
	const char *path;

	if (get_kernel_nofault(inode, &file->f_inode) || !inode || !still_maps(vma, file))
		return NULL;
	origin->file = identify_file(inode);
	entry = kt_origin_find(origin);
	if (!entry) {
		path = path_of(file, places->name);
		entry = still_maps(vma, file) ? kt_origin_add(origin, path) : NULL;
	}
	if (entry && READ_ONCE(kt_origins_hold_files) && !READ_ONCE(entry->held))
		hold_file(places, entry, vma, file);
	return entry;
}

static struct kt_process_identity identify_process(void)
{
	struct pid_namespace *ns = task_active_pid_ns(current);

	return (struct kt_process_identity){
		.start_ns = current->group_leader->start_boottime,
		.execs = current->self_exec_id,
		.pid = current->tgid,
		.ns_pid = task_tgid_vnr(current),
		.uid = __kuid_val(current_euid()),
		.in_container = ns != &init_pid_ns,
	};
}

/* Loaders map files privately. What is shared is a compiler's second view of its own output. */
static enum kt_origin_kind kind_of(const struct vm_area_struct *vma)
{
	if (READ_ONCE(vma->vm_file) && !(vma->vm_flags & VM_MAYSHARE))
		return KT_ORIGIN_FILE;
	if (vma->vm_start == (unsigned long)current->mm->context.vdso &&
	    kt_is_64bit_user(task_pt_regs(current)))
		return KT_ORIGIN_VDSO;
	return KT_ORIGIN_MEMORY;
}

/* Narrows @range to the part around @address that has one origin. */
static void describe_code(struct kt_places *places, const struct vm_area_struct *vma,
			  unsigned long address, struct kt_range *range)
{
	struct kt_origin origin = { .kind = kind_of(vma) };
	const struct kt_origin_entry *entry;
	u64 offset = address, before, after;

	if (origin.kind == KT_ORIGIN_MEMORY)
		origin.process = identify_process();
	else
		offset += ((u64)vma->vm_pgoff << PAGE_SHIFT) - vma->vm_start;
	origin.base = upper_32_bits(offset);
	if (origin.kind == KT_ORIGIN_FILE)
		entry = file_entry(places, &origin, vma);
	else
		entry = kt_origin_find(&origin) ?: kt_origin_add(&origin, "");
	offset = lower_32_bits(offset);
	before = min_t(u64, address - range->start, offset);
	after = min_t(u64, range->start + range->bytes - address, OFFSET_SPAN - offset);
	*range = (struct kt_range){ address - before, before + after,
				    KT_WORD(KT_WORD_CODE, entry ? entry->id : 0, offset - before) };
}

static noinline const struct kt_range *look_up(struct kt_places *places, unsigned long address)
{
	struct kt_range *range = &places->space->ranges[places->space->count++ % KT_KEPT_RANGES];
	const struct vm_area_struct *vma;

	MA_STATE(mas, &current->mm->mm_mt, address, address);

	if (!begin_reading_mappings()) {
		*range = (struct kt_range){ address, 1 };
		return range;
	}
	vma = mas_walk(&mas);
	*range = (struct kt_range){ mas.index, mas.last - mas.index + 1 };
	if (vma && vma->vm_flags & VM_EXEC)
		describe_code(places, vma, address, range);
	end_reading_mappings();
	return range;
}

const struct kt_range *kt_range_at(struct kt_places *places, unsigned long address)
{
	const struct kt_range *range = places->space->ranges;
	const struct kt_range *end = range + min(places->space->count, KT_KEPT_RANGES);

	for (; range < end; range++)
		if (kt_range_has(range, address))
			return range;
	return look_up(places, address);
}

/* While the lock is held, a writer may be changing the mappings under an unchanged version. */
void kt_enter_space(struct kt_places *places)
{
	struct mm_struct *mm = current->mm;
	struct kt_space *space = &places->spaces[kt_address_space_id(mm) % KT_KEPT_SPACES];
	u64 id = rwsem_is_locked(&mm->mmap_lock) ? 0 : kt_address_space_id(mm);
	u32 version = version_of(mm), era = kt_origins_era();

	places->space = space;
	if (id && space->id == id && space->version == version && space->era == era &&
	    time_before(jiffies, space->expiry))
		return;
	space->id = id;
	space->version = version;
	space->era = era;
	space->expiry = jiffies + SPACE_LIFETIME;
	space->count = 0;
}
