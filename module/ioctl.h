/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_IOCTL_H
#define SMT_IOCTL_H

int smt_device_init(void);
void smt_device_exit(void);

#endif /* SMT_IOCTL_H */
